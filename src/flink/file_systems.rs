//! The file systems that Flink ships as plugins. The official image has them in `opt`, and loads none.

use std::collections::BTreeSet;

const SCHEMES: &[&str] = &[
    "abfs", "abfss", "gs", "oss", "s3", "s3a", "s3p", "wasb", "wasbs",
];

/// Those of their schemes that begin a URI anywhere in these texts.
pub(crate) fn schemes_in<'a>(texts: impl IntoIterator<Item = &'a str>) -> BTreeSet<&'static str> {
    let before_uris = texts
        .into_iter()
        .flat_map(|text| text.rsplit("://").skip(1));
    let known = |before: &str| {
        let word = before.rsplit(|c: char| !c.is_ascii_alphanumeric()).next()?;
        SCHEMES.iter().copied().find(|scheme| *scheme == word)
    };
    before_uris.filter_map(known).collect()
}

#[cfg(test)]
mod tests {
    use super::schemes_in;

    #[test]
    fn a_scheme_is_found_wherever_a_uri_begins() {
        let texts = [
            "--out=gs://a,s3a://b",
            "'path' = 'abfss://c'",
            "logs://d",
            "https://e/s3",
            "oss",
        ];
        assert_eq!(Vec::from_iter(schemes_in(texts)), ["abfss", "gs", "s3a"]);
    }
}
