//! The figures against their goals.

use crate::{
    events::{ABRUPT, PLANNED},
    figures::Figures,
    sizing,
};

pub const SIZES: [usize; 3] = [1_000, 5_000, 10_000];

/// What to show, and whether it meets its goal.
type Cell = Option<(String, bool)>;

fn number(value: f64) -> String {
    format!(
        "{value:.0$}",
        usize::from(value < 100.0 && value.fract() != 0.0) + usize::from(value < 2.0 && value.fract() != 0.0)
    )
}

fn at_most(value: Option<f64>, limit: f64) -> Cell {
    value.map(|value| (number(value), value <= limit))
}

fn ratio(value: Option<f64>, base: Option<f64>, limit: f64) -> Cell {
    let (value, base) = value.zip(base)?;
    Some((format!("{} / {} = {:.2}×", number(value), number(base), value / base), value <= base * limit))
}

fn fleet(figures: &Figures, size: usize) -> Vec<(&'static str, Cell)> {
    let get = |name: &str| figures.get("fleet", size, name);
    let shown = |name| at_most(get(name), f64::INFINITY);
    let memory = |name| at_most(get(name), if size <= 5_000 { 50.0 } else { 70.0 });
    let over_floor = |name: &str, unit: &str, limit| {
        ratio(get(&format!("{name} {unit}")), get(&format!("{name} floor {unit}")), limit)
    };
    vec![
        (
            "Devices with exactly one stream | all",
            get("streaming once").map(|count| (number(count), count >= size as f64)),
        ),
        ("Inventory → all Targets exist, s / floor | 1.5×", over_floor("discovery", "s", 1.5)),
        ("Pipeline enabled → last stream, s / floor | 1.5×", over_floor("stream", "s", 1.5)),
        ("Pipeline enabled → every status `READY`, s | ", shown("ready s")),
        ("The operator's CPU time for that, s | ", shown("cold start CPU s")),
        ("Status writes for each Target | 2", at_most(get("status writes"), 2.0)),
        ("One Target → its stream, ms | 50", at_most(get("quiet ms"), 50.0)),
        ("Its floor, ms | ", shown("quiet floor ms")),
        ("The same in a storm of status writes, ms / floor | 2×", over_floor("storm", "ms", 2.0)),
        ("The same while every Target is synced | 2×", over_floor("sync", "ms", 2.0)),
        ("Writes at rest | 0", at_most(get("rest writes"), 0.0)),
        (
            "CPU at rest, % of a core | 2 at 5,000",
            at_most(get("rest CPU %"), if size <= 5_000 { 2.0 } else { f64::INFINITY }),
        ),
        ("Peak resident memory, from discovery to rest, MiB | 50 at 5,000; 70", memory("cold start MiB")),
        ("The same for a restarted leader | 50 at 5,000; 70", memory("restarted MiB")),
        ("The same after the pages, the storm and the syncs | 50 at 5,000; 70", memory("peak MiB")),
        ("Of that, code and libraries, MiB | ", shown("code MiB")),
        ("The peak of a standby, MiB | ", shown("standby MiB")),
        ("Streams restarted by two new leaders | 0", at_most(get("restarted streams"), 0.0)),
        ("Targets written by them | 0", at_most(get("rewritten Targets"), 0.0)),
        ("The slowest of four status pages, ms | 200", at_most(get("page ms"), 200.0)),
    ]
}

fn growth(figures: &Figures) -> Vec<(&'static str, Cell)> {
    let over = |scenario, [large, small]: [usize; 2], name, limit| {
        ratio(figures.get(scenario, large, name), figures.get(scenario, small, name), limit)
    };
    let fleets = [10_000, 1_000];
    let sources = [1_000, 10];
    let stand_ins = [100_000, 10_000];
    vec![
        ("One Target → its stream, ms at 10,000 / at 1,000 | 1.5×", over("fleet", fleets, "quiet ms", 1.5)),
        ("The same in a storm of status writes | 1.5×", over("fleet", fleets, "storm ms", 1.5)),
        ("The same while every Target is synced | 1.5×", over("fleet", fleets, "sync ms", 1.5)),
        (
            "CPU at rest with 5,000 Targets of five streams each, % of a core | 2",
            at_most(figures.get("streams", 5_000, "rest CPU %"), 2.0),
        ),
        ("Writes meanwhile | 0", at_most(figures.get("streams", 5_000, "rest writes"), 0.0)),
        (
            "Peak memory with those 25,000 streams, MiB | ",
            at_most(figures.get("streams", 5_000, "peak MiB"), f64::INFINITY),
        ),
        (
            "The most samples, a second apart, that a device loses when one pod in six crashes | 14",
            at_most(figures.get("crash", 600, "together worst"), 14.0),
        ),
        ("The same if its Targets wait for it | ", at_most(figures.get("crash", 600, "alone worst"), f64::INFINITY)),
        (
            "One change → its stream, ms with 1,000 sources and Pipelines / with 10 | 2×",
            over("sources", sources, "change ms", 2.0),
        ),
        ("The operator's CPU time for it, ms | 2×", over("sources", sources, "change CPU ms", 2.0)),
        ("`/metrics` with 1,000 of each, s | 1", at_most(figures.get("sources", 1_000, "scrape s"), 1.0)),
        ("Peak memory with 1,000 of each, MiB | ", at_most(figures.get("sources", 1_000, "peak MiB"), f64::INFINITY)),
        (
            "Memory added by 10,000 unrelated Secrets, MiB | 5",
            at_most(figures.get("secrets", 10_000, "added MiB"), 5.0),
        ),
        (
            "Inventory → every status `READY`, s at 100,000 / at 10,000 | 12×",
            over("stand-ins", stand_ins, "ready s", 12.0),
        ),
        ("The operator's CPU time for that, s | 12×", over("stand-ins", stand_ins, "CPU s", 12.0)),
        ("The API server's CPU time for it, s | ", over("stand-ins", stand_ins, "server CPU s", f64::INFINITY)),
        ("The operator's peak memory, MiB | 12×", over("stand-ins", stand_ins, "peak MiB", 12.0)),
    ]
}

fn events(figures: &Figures) -> Vec<(String, [Cell; 3])> {
    let row = |name: &str, most_lost| {
        let get = |figure| figures.get("events", 500, &format!("{name} {figure}"));
        let cells =
            [at_most(get("lost"), most_lost), at_most(get("worst"), most_lost), at_most(get("s"), f64::INFINITY)];
        (name.to_owned(), cells)
    };
    PLANNED.map(|name| row(name, 0.0)).into_iter().chain(ABRUPT.map(|name| row(name, f64::INFINITY))).collect()
}

fn sizing(figures: &Figures) -> Vec<(String, [Cell; 2])> {
    let row = |(type_, leaves): (&str, usize)| {
        let shown = |unit| at_most(figures.get("sizing", 500, &format!("{type_} {leaves} {unit}")), f64::INFINITY);
        let series = 500 * leaves;
        (format!("`{type_}` | {series} | {}", series / sizing::INTERVAL_SECONDS), [shown("mCPU"), shown("MiB")])
    };
    sizing::CASES.map(row).into()
}

fn line<'a>(label: &str, cells: impl IntoIterator<Item = &'a Cell>) -> String {
    let show = |cell: &Cell| match cell {
        Some((text, true)) => text.clone(),
        Some((text, false)) => format!("**{text} (missed)**"),
        None => "not measured".to_owned(),
    };
    format!("| {label} | {} |\n", cells.into_iter().map(show).collect::<Vec<_>>().join(" | "))
}

/// Markdown, and whether all that was measured meets its goal.
pub fn table(figures: &Figures) -> (String, bool) {
    let columns = SIZES.map(|size| fleet(figures, size));
    let growth = growth(figures);
    let mut table = "| Figure | Goal | 1,000 | 5,000 | 10,000 |\n|---|---|---|---|---|\n".to_owned();
    table.extend(
        columns[0].iter().enumerate().map(|(row, (label, _))| line(label, columns.iter().map(|it| &it[row].1))),
    );
    table.push_str("\n| Figure | Goal | Measured |\n|---|---|---|\n");
    table.extend(growth.iter().map(|(label, cell)| line(label, [cell])));
    let events = events(figures);
    table.push_str("\n| Event | Samples lost | The most by one device | Time, s |\n|---|---|---|---|\n");
    table.extend(events.iter().map(|(label, cells)| line(label, cells)));
    table.push_str(
        "\n| Output | Series | Values a second | CPU, millicores | Peak memory, MiB |\n|---|---|---|---|---|\n",
    );
    table.extend(sizing(figures).iter().map(|(label, cells)| line(label, cells)));

    let cells = columns.iter().flatten().chain(&growth).map(|(_, cell)| cell);
    (table, cells.chain(events.iter().flat_map(|(_, cells)| cells)).flatten().all(|(_, met)| *met))
}
