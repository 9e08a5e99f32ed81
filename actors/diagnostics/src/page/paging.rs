//! Cuts a list into pages.

use maud::{Markup, html};

use super::view::{Refusal, View};

const ROWS: usize = 100;

/// Returns the rows of the page that was asked for, and the links to the others.
pub fn page<'a, T>(view: &View, rows: &'a [T]) -> Result<(&'a [T], Markup), Refusal> {
    let number = match view.parameters.page.as_str() {
        "" => 1,
        given => {
            given.parse().ok().filter(|number| *number > 0).ok_or(Refusal::Parameter("page", "a number from 1"))?
        }
    };
    let last = rows.len().div_ceil(ROWS).max(1);
    if number > last {
        return Err(Refusal::PastTheEnd(last));
    }
    let to = |number: usize| view.changed(|parameters| parameters.page = number.to_string());
    let links = html! {
        @if last > 1 {
            nav aria-label="Pages" {
                @if number > 1 { a href=(to(1)) { "First" } a rel="prev" href=(to(number - 1)) { "Previous" } }
                span { "Page " (number) " of " (last) }
                @if number < last { a rel="next" href=(to(number + 1)) { "Next" } a href=(to(last)) { "Last" } }
            }
        }
    };
    Ok((rows.chunks(ROWS).nth(number - 1).unwrap_or_default(), links))
}
