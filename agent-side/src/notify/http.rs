//! One POST, and what its status means.

use std::sync::LazyLock;
use std::time::{Duration, SystemTime};

use reqwest::header::RETRY_AFTER;
use reqwest::redirect::Policy;
use reqwest::{Client, RequestBuilder};
use url::Url;
use wicket_pairing::text::visible_line;
use wicket_transport::outbound;

use super::{Outcome, PATIENCE};

pub(super) async fn post(url: Url, fill: impl FnOnce(RequestBuilder) -> RequestBuilder) -> Outcome {
    let client = match &*CLIENT {
        Ok(client) => client,
        Err(problem) => return Outcome::Refused(problem.clone()),
    };
    match fill(client.post(url)).send().await {
        Ok(response) => {
            let pause = response.headers().get(RETRY_AFTER).and_then(|value| value.to_str().ok());
            judge(response.status().as_u16(), pause, SystemTime::now())
        }
        // The path of the address is a secret.
        Err(error) => Outcome::Later(format!("it cannot be reached: {}", cause(&error.without_url())), None),
    }
}

fn judge(status: u16, retry_after: Option<&str>, now: SystemTime) -> Outcome {
    let pause = retry_after.and_then(|text| match text.trim().parse() {
        Ok(seconds) => Some(Duration::from_secs(seconds)),
        Err(_) => httpdate::parse_http_date(text).ok()?.duration_since(now).ok(),
    });
    match status {
        200..=299 => Outcome::Accepted,
        404 | 410 => Outcome::Gone,
        413 => Outcome::TooLarge,
        401 | 403 => Outcome::Refused(format!("it refused the credentials ({status})")),
        // Microsoft's service throttles with 406.
        406 | 408 | 429 | 500..=599 => Outcome::Later(format!("it is busy or down ({status})"), pause),
        _ => Outcome::Refused(format!("it refused the request ({status})")),
    }
}

fn cause(error: &(dyn std::error::Error + 'static)) -> String {
    let innermost = std::iter::successors(Some(error), |error| error.source()).last();
    visible_line(&innermost.map(ToString::to_string).unwrap_or_default())
}

/// It trusts what a relay is checked against. A redirect could lead past the list of services.
static CLIENT: LazyLock<Result<Client, String>> = LazyLock::new(|| {
    let tls = outbound::authorities().and_then(outbound::tls).map_err(|error| error.to_string())?;
    let client = Client::builder().tls_backend_preconfigured(tls).redirect(Policy::none());
    client.pool_max_idle_per_host(0).timeout(PATIENCE).build().map_err(|error| cause(&error))
});

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pause_is_taken_in_seconds_or_as_a_date() {
        let now = SystemTime::UNIX_EPOCH + Duration::from_secs(60);
        for (text, seconds) in [("7", Some(7)), ("Thu, 01 Jan 1970 00:02:00 GMT", Some(60)), ("soon", None)] {
            let Outcome::Later(_, pause) = judge(429, Some(text), now) else { panic!("{text}") };
            assert_eq!(pause, seconds.map(Duration::from_secs));
        }
        assert!([406, 503].iter().all(|status| matches!(judge(*status, None, now), Outcome::Later(..))));
        assert!([301, 400, 403].iter().all(|status| matches!(judge(*status, None, now), Outcome::Refused(_))));
    }
}
