//! Which account and region to read, and as whom.

use std::{env, time::Duration};

use aws_config::{
    BehaviorVersion, Region, profile::ProfileFileCredentialsProvider, provider_config::ProviderConfig,
    retry::RetryConfig, sts::AssumeRoleProvider, timeout::TimeoutConfig,
};
use aws_sdk_ec2::config::{ProvideCredentials, SharedCredentialsProvider};

use super::calls::Clients;
use crate::collect::{
    clues::{AwsSettings, Clues, name_and_region},
    error::{CollectError, root_cause},
};

/// The account's rate limits are shared with the autoscaler, so a throttled call waits patiently.
const ATTEMPTS: u32 = 8;
const OPTIONAL_ATTEMPTS: u32 = 3;
const FIRST_PAUSE: Duration = Duration::from_millis(200);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);
const ATTEMPT_TIMEOUT: Duration = Duration::from_secs(60);

pub(super) async fn connect(settings: &AwsSettings, clues: &Clues) -> Result<Clients, CollectError> {
    let attempts = env::var("AWS_MAX_ATTEMPTS").ok().and_then(|text| text.parse().ok()).filter(|count| *count > 0);
    let retries = RetryConfig::standard().with_max_attempts(attempts.unwrap_or(ATTEMPTS));
    let mut loader = aws_config::defaults(BehaviorVersion::latest())
        .retry_config(retries.with_initial_backoff(FIRST_PAUSE).with_max_backoff(LONGEST_PAUSE))
        .timeout_config(TimeoutConfig::builder().operation_attempt_timeout(ATTEMPT_TIMEOUT).build());
    // The cluster's own region comes before the environment's, which may be set for other work.
    let in_name = name_and_region(&settings.cluster).map(|(_, region)| region.to_owned());
    if let Some(region) = settings.region.clone().or(clues.region.clone()).or(in_name) {
        loader = loader.region(Region::new(region));
    }
    let is_chosen = ["AWS_PROFILE", "AWS_ACCESS_KEY_ID"].iter().any(|name| env::var_os(name).is_some());
    if let Some(profile) = settings.profile.as_ref().or(clues.profile.as_ref().filter(|_| !is_chosen)) {
        loader = loader.profile_name(profile);
    }
    let mut config = loader.load().await;
    let Some(region) = config.region().map(Region::to_string) else {
        return Err(CollectError::Settings("nothing tells the cluster's AWS region; give --region".into()));
    };
    // As in the AWS CLI, and unlike the SDK's own chain, the flag comes before keys in the environment.
    if let Some(profile) = &settings.profile {
        let base = ProviderConfig::without_region().with_region(config.region().cloned());
        let provider = ProfileFileCredentialsProvider::builder().configure(&base).profile_name(profile).build();
        config = config.to_builder().credentials_provider(SharedCredentialsProvider::new(provider)).build();
    }
    if let Some(role) = &settings.role_arn {
        let mut assumed = AssumeRoleProvider::builder(role).session_name("podberth").configure(&config);
        if let Some(external_id) = &settings.external_id {
            assumed = assumed.external_id(external_id);
        }
        config =
            config.to_builder().credentials_provider(SharedCredentialsProvider::new(assumed.build().await)).build();
    }
    // Fails once, with the cause, rather than once for each call.
    if let Some(provider) = config.credentials_provider()
        && let Err(error) = provider.provide_credentials().await
    {
        let cause = root_cause(&error);
        let cause = cause.lines().next().unwrap_or_default();
        return Err(CollectError::Unreachable(match &settings.role_arn {
            Some(role) => format!("cannot assume the role {role}, which takes `sts:AssumeRole`: {cause}"),
            None => {
                format!("cannot get AWS credentials: {cause}\nGive --profile, or leave AWS out with --only kubernetes.")
            }
        }));
    }
    // A private network may have no way to these two, and the rest should not wait for them.
    let optional = config
        .to_builder()
        .retry_config(
            RetryConfig::standard()
                .with_max_attempts(OPTIONAL_ATTEMPTS.min(attempts.unwrap_or(ATTEMPTS)))
                .with_initial_backoff(FIRST_PAUSE),
        )
        .build();
    let of_prices = Region::new(if region.starts_with("cn-") { "cn-northwest-1" } else { "us-east-1" });
    Ok(Clients {
        pricing: aws_sdk_pricing::Client::new(&optional.to_builder().region(of_prices).build()),
        quotas: aws_sdk_servicequotas::Client::new(&optional),
        auto_scaling: aws_sdk_autoscaling::Client::new(&config),
        ec2: aws_sdk_ec2::Client::new(&config),
        eks: aws_sdk_eks::Client::new(&config),
        region,
    })
}
