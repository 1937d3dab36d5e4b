//! Sending an SMS through SNS.

use std::time::Duration;

use aws::RetryPolicy;
use aws_sdk_sns::Client;
use aws_sdk_sns::error::{DisplayErrorContext, ProvideErrorMetadata, SdkError};
use aws_sdk_sns::types::MessageAttributeValue;
use tokio::sync::OnceCell;

const PUBLISH_TIMEOUT: Duration = Duration::from_secs(5);

pub struct SmsError {
    /// For the log. It never contains the message or the phone number.
    pub cause: String,
    pub may_have_sent: bool,
}

pub async fn send_sms(e164: &str, message: &str) -> Result<(), SmsError> {
    // SNS optimizes promotional messages for cost, and transactional ones for reliability.
    let sms_type =
        MessageAttributeValue::builder().data_type("String").string_value("Transactional");
    let sms_type = sms_type.build().expect("data_type is set");
    let request = get_client().await.publish().phone_number(e164).message(message);
    let result = request.message_attributes("AWS.SNS.SMS.SMSType", sms_type).send().await;
    result.map(drop).map_err(|error| match &error {
        SdkError::ServiceError(service_error) => SmsError {
            cause: format!(
                "SNS returned {}: {}",
                service_error.raw().status(),
                error.code().unwrap_or("?")
            ),
            may_have_sent: false,
        },
        SdkError::ResponseError(_) => {
            SmsError { cause: "the SNS response cannot be parsed".into(), may_have_sent: true }
        }
        _ => SmsError { cause: DisplayErrorContext(&error).to_string(), may_have_sent: true },
    })
}

async fn get_client() -> &'static Client {
    static CLIENT: OnceCell<Client> = OnceCell::const_new();
    // Publish is not idempotent: a retry could send, and bill, an SMS that no rate limit counted.
    CLIENT
        .get_or_init(async || {
            Client::new(&aws::load_config(PUBLISH_TIMEOUT, RetryPolicy::NoRetries).await)
        })
        .await
}
