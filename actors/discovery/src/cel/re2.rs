//! Patterns as Go's RE2 reads them, spelt for the regex crate.

/// In RE2 the Perl classes are ASCII, `\Q…\E` quotes, and a brace that starts no repetition is literal.
pub fn translate(pattern: &str) -> String {
    let mut translated = String::with_capacity(pattern.len());
    let mut rest = pattern;
    while let Some(position) = rest.find(['\\', '{']) {
        let (plain, special) = rest.split_at(position);
        translated.push_str(plain);
        rest = translate_one(special, &mut translated);
    }
    translated + rest
}

/// Appends the escape or brace at the start of `text`, and returns what follows it.
fn translate_one<'a>(text: &'a str, translated: &mut String) -> &'a str {
    if let Some(rest) = text.strip_prefix('{') {
        translated.push_str(if is_repetition(rest) { "{" } else { r"\{" });
        return rest;
    }
    if let Some(quoted) = text.strip_prefix(r"\Q") {
        let (literal, rest) = quoted.split_once(r"\E").unwrap_or((quoted, ""));
        translated.push_str(&regex::escape(literal));
        return rest;
    }
    let has_braces = [r"\p{", r"\P{", r"\x{"].iter().any(|start| text.starts_with(start));
    let (escape, rest) = text.split_at(text.ceil_char_boundary(if has_braces { 3 } else { 2 }));
    translated.push_str(match escape {
        r"\d" => "[0-9]",
        r"\D" => "[^0-9]",
        r"\w" => "[0-9A-Za-z_]",
        r"\W" => "[^0-9A-Za-z_]",
        r"\s" => r"[\t\n\f\r ]",
        r"\S" => r"[^\t\n\f\r ]",
        r"\b" => r"(?-u:\b)",
        r"\B" => r"(?-u:\B)",
        other => other,
    });
    rest
}

fn is_repetition(after_brace: &str) -> bool {
    let Some((counts, _)) = after_brace.split_once('}') else { return false };
    let (least, most) = counts.split_once(',').unwrap_or((counts, ""));
    !least.is_empty() && least.bytes().chain(most.bytes()).all(|byte| byte.is_ascii_digit())
}
