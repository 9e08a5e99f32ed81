//! Measures whether the page that a browser shows can be read.

use fleet_testkit::Browser;
use serde::Deserialize;

/// What WCAG's level AA asks of small text.
const LEAST_CONTRAST: f64 = 4.5;
const SMALLEST_FONT: f64 = 13.0;

/// The text that is drawn, each piece with the backgrounds behind it, innermost first.
const TEXTS: &str = "[...document.querySelectorAll('body *')]
    .filter(it => it.checkVisibility() && [...it.childNodes].some(node => node.nodeType == 3 && node.data.trim()))
    .map(it => ({
        start: it.textContent.slice(0, 40), colour: getComputedStyle(it).color, size: parseFloat(getComputedStyle(it).fontSize),
        backgrounds: (function behind(at) { return at ? [getComputedStyle(at).backgroundColor, ...behind(at.parentElement)] : [] })(it),
    }))";
/// The plain words that are drawn on two lines.
const BROKEN_WORDS: &str =
    "[...document.querySelectorAll('body *')].flatMap(it => [...it.childNodes]).filter(node => node.nodeType == 3)
    .flatMap(node => [...node.data.matchAll(/(?<!\\S)[A-Za-z]{2,20}(?!\\S)/g)].filter(word => {
        const range = new Range(); range.setStart(node, word.index); range.setEnd(node, word.index + word[0].length);
        return range.getClientRects().length > 1
    }).map(word => word[0]))";

#[derive(Debug, Deserialize)]
struct Text {
    start: String,
    colour: String,
    size: f64,
    backgrounds: Vec<String>,
}

/// It takes `rgb(r, g, b)`.
fn luminance(colour: &str) -> f64 {
    let channels = colour.strip_prefix("rgb(").unwrap().trim_end_matches(')').split(", ");
    let linear = channels.map(|channel| match channel.parse::<f64>().unwrap() / 255.0 {
        dark if dark <= 0.040_45 => dark / 12.92,
        other => ((other + 0.055) / 1.055).powf(2.4),
    });
    linear.zip([0.2126, 0.7152, 0.0722]).map(|(channel, weight)| channel * weight).sum()
}

/// Returns the luminance of the page's background.
pub async fn check(browser: &Browser, place: &str) -> f64 {
    let overflow =
        browser.evaluate("document.documentElement.scrollWidth - document.documentElement.clientWidth").await;
    assert_eq!(overflow, 0, "{place} scrolls sideways");
    assert_eq!(browser.evaluate(BROKEN_WORDS).await, serde_json::json!([]), "{place} breaks words");
    let texts: Vec<Text> = serde_json::from_value(browser.evaluate(TEXTS).await).unwrap();
    assert!(texts.len() > 5, "{place}: {texts:?}");
    let background = |text: &Text| luminance(text.backgrounds.iter().find(|it| *it != "rgba(0, 0, 0, 0)").unwrap());
    for text in &texts {
        let [front, back] = [luminance(&text.colour) + 0.05, background(text) + 0.05];
        let contrast = front.max(back) / front.min(back);
        assert!(
            contrast >= LEAST_CONTRAST && text.size >= SMALLEST_FONT,
            "{place}: {:?} has {contrast}: {text:?}",
            text.start
        );
    }
    background(&texts[0])
}
