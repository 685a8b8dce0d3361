//! Check.

use jiff::Timestamp;

use super::{convert, limits::AnswerSize, question::Question};
use crate::{
    service::{Error, Fleet, Limits, SnapshotQuery, question::Check},
    v1,
};

impl Question for v1::CheckRequest {
    type Parsed = Check;
    type Response = v1::CheckResponse;

    fn snapshots(&self) -> Result<SnapshotQuery, Error> {
        convert::parse_query(&self.cluster, self.at, self.max_age)
    }

    fn parse(self, limits: &Limits) -> Result<Check, Error> {
        let files: Vec<_> = self.files.into_iter().map(|file| (file.file_name, file.manifest)).collect();
        Check::read(&files, &self.default_namespace, limits)
    }

    fn respond(check: Check, mut fleet: Fleet, mut size: AnswerSize) -> Result<v1::CheckResponse, Error> {
        let report = check.answer(&mut fleet)?;
        size.admit(convert::check_report(report, Timestamp::now(), &fleet.caller.audience()))
    }
}
