//! The invented files that the example prompts work on.

use pidesk_protocol::workspace::Sample;

macro_rules! embedded {
    ($($name:literal),*) => {
        vec![$(($name, include_bytes!(concat!("../samples/", $name)).to_vec())),*]
    };
}

/// Each with its name.
pub(crate) fn files(sample: Sample) -> Vec<(&'static str, Vec<u8>)> {
    match sample {
        Sample::Sales => embedded!("sample-sales.csv"),
        Sample::Invoices => embedded!("sample-contract.pdf", "sample-invoices.csv"),
        Sample::FailingTest => embedded!("sample_prices.py", "test_sample_prices.py"),
    }
}
