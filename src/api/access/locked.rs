//! A service whose state can be reached only with a request that has been through the access layer.

use serde::{Serialize, de::DeserializeOwned};
use tonic::{Request, Response, Status};

use super::{Caller, veil};
use crate::api::{ApiError, catalog::Catalog, compute};

pub(in crate::api) trait Unlock: Clone {
    fn catalog(&mut self) -> &mut Catalog;
}

pub(in crate::api) struct Locked<T>(T);

impl<T: Unlock> Locked<T> {
    pub fn new(service: T) -> Self {
        Self(service)
    }

    /// For a stream, which must itself [`veil`] what it sends. The catalog has only the caller's clusters.
    pub fn open<In>(&self, request: Request<In>) -> Result<(T, In), ApiError> {
        let (_, mut extensions, message) = request.into_parts();
        let caller = extensions.remove::<Caller>();
        let caller = caller.ok_or_else(|| ApiError::Internal("a call went round the access layer".into()))?;
        let mut service = self.0.clone();
        service.catalog().narrow_to(caller);
        Ok((service, message))
    }

    /// Runs the handler, and takes what is of other namespaces out of its answer or its error.
    pub async fn answer<In, Out, Handled>(
        &self,
        request: Request<In>,
        handler: impl FnOnce(T, In) -> Handled,
    ) -> Result<Response<Out>, Status>
    where
        Out: Serialize + DeserializeOwned + Send + 'static,
        Handled: Future<Output = Result<Out, ApiError>>,
    {
        let (mut service, message) = self.open(request)?;
        let own = service.catalog().caller().namespaces().cloned();
        let answer = match (handler(service, message).await, own) {
            (answer, None) => answer,
            (Ok(answer), Some(own)) => compute(move || veil(&own, answer)).await,
            (Err(error), Some(own)) => Err(own.veil_error(error)),
        };
        Ok(Response::new(answer?))
    }
}
