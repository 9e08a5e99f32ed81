//! The manual's examples.

use fleet_testkit::{Namespace, kubectl};

#[tokio::test]
async fn the_api_server_takes_every_manifest_in_the_manual() {
    Namespace::create("manual").await;
    let folders = ["docs", "docs/resources"].into_iter().flat_map(|folder| std::fs::read_dir(folder).unwrap());
    let pages = folders.map(|entry| entry.unwrap().path()).chain(["README.md".into()]);
    let mut applied = 0;
    for page in pages.filter(|page| page.extension().is_some_and(|it| it == "md")) {
        let text = std::fs::read_to_string(&page).unwrap();
        let blocks = text.split("```yaml\n").skip(1).map(|rest| rest.split_once("```").unwrap().0);
        // The others are Helm's values, or Prometheus's.
        for block in
            blocks.filter(|block| block.lines().any(|line| line.starts_with("spec:") || line.starts_with("kind:")))
        {
            let outcome = kubectl(&["apply", "--namespace=manual", "--validate=strict", "--filename=-"], block);
            assert!(outcome.is_ok(), "{}: {outcome:?}", page.display());
            applied += 1;
        }
    }
    assert!(applied >= 11, "{applied}");
}
