//! The `Link` header of RFC 8288. The crates for it split at commas inside URLs, or refuse relative ones.

/// The target of the first link whose relations include `next`.
pub fn next(header: &str) -> Option<&str> {
    let mut rest = header;
    loop {
        let (target, after) = rest.split_once('<')?.1.split_once('>')?;
        let (parameters, others) = split_unquoted(after, ',');
        if relations(parameters)
            .is_some_and(|relations| relations.split_whitespace().any(|it| it.eq_ignore_ascii_case("next")))
        {
            return Some(target.trim());
        }
        rest = others;
    }
}

fn relations(mut parameters: &str) -> Option<&str> {
    while !parameters.is_empty() {
        let (parameter, others) = split_unquoted(parameters, ';');
        if let Some((name, value)) = parameter.split_once('=')
            && name.trim().eq_ignore_ascii_case("rel")
        {
            return Some(value.trim().trim_matches('"'));
        }
        parameters = others;
    }
    None
}

/// Splits at the first `separator` that is not inside quotes.
fn split_unquoted(text: &str, separator: char) -> (&str, &str) {
    let mut quoted = false;
    let mut escaped = false;
    let found = text.split_once(|character| {
        quoted ^= character == '"' && !escaped;
        escaped = quoted && character == '\\' && !escaped;
        character == separator && !quoted
    });
    found.unwrap_or((text, ""))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case(r#"<https://a/1>; rel="prev", <https://a/3?f=a,b>; rel="next""#, Some("https://a/3?f=a,b"))]
    #[case("</2>;REL=Next", Some("/2"))]
    #[case(r#"<?p=2>; title="a, <b>; rel=prev \""; rel="next last""#, Some("?p=2"))]
    #[case(r#"</1>; title="rel=next"; rel=prev, </9>; rel=nextish"#, None)]
    #[case("rel=next", None)]
    fn finds_the_next_link(#[case] header: &str, #[case] expected: Option<&str>) {
        assert_eq!(next(header), expected);
    }

    proptest! {
        #[test]
        fn any_header_gives_a_part_of_itself_or_nothing(header in r#"(rel=next|[<>;,"\\= a]|\PC){0,20}"#) {
            prop_assert!(next(&header).is_none_or(|target| header.contains(target) && header.contains("next")));
        }
    }
}
