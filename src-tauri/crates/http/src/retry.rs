use std::time::{Duration, SystemTime};

use reqwest::header::HeaderMap;

use crate::first_header;

/// The wait that a response asks for: `retry-after-ms`, else `retry-after` as seconds or a date.
pub fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let number = |text: &str, per_second: f64| {
        Duration::try_from_secs_f64(text.trim().parse::<f64>().ok()? / per_second).ok()
    };
    first_header(headers, &["retry-after-ms"]).and_then(|text| number(text, 1e3)).or_else(|| {
        let text = first_header(headers, &["retry-after"])?;
        number(text, 1.0).or_else(|| {
            let date = httpdate::parse_http_date(text).ok()?;
            Some(date.duration_since(SystemTime::now()).unwrap_or_default())
        })
    })
}

/// `first`, doubled for each earlier retry up to `longest`, less up to a quarter at random.
pub fn backoff(earlier_retries: u32, first: Duration, longest: Duration) -> Duration {
    let wait = first.saturating_mul(2_u32.saturating_pow(earlier_retries)).min(longest);
    wait.mul_f64(1.0 - fastrand::f64() / 4.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn wait(pairs: &[(&'static str, &str)]) -> Option<Duration> {
        let headers =
            pairs.iter().map(|(name, text)| (name.parse().unwrap(), text.parse().unwrap()));
        retry_after(&headers.collect())
    }

    #[test]
    fn every_form_of_retry_after_is_read() {
        let ms = |count| Some(Duration::from_millis(count));
        assert_eq!(wait(&[("retry-after", "9"), ("retry-after-ms", "250")]), ms(250));
        assert_eq!(wait(&[("retry-after", "1.5"), ("retry-after-ms", "soon")]), ms(1500));
        assert_eq!(wait(&[("retry-after", "Sun, 06 Nov 1994 08:49:37 GMT")]), ms(0));
        let later = httpdate::fmt_http_date(SystemTime::now() + Duration::from_secs(3600));
        assert!(wait(&[("retry-after", &later)]) > ms(3_000_000));
        for nonsense in ["-1", "NaN", "1e99", ""] {
            assert_eq!(wait(&[("retry-after", nonsense)]), None);
        }
    }

    #[test]
    fn backoff_doubles_up_to_its_cap() {
        for (retries, full) in [(0, 500), (1, 1000), (2, 2000), (99, 5000)] {
            let wait = backoff(retries, Duration::from_millis(500), Duration::from_secs(5));
            assert!((full * 3 / 4..=full).contains(&wait.as_millis()), "{wait:?}");
        }
    }
}
