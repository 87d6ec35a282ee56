//! The manual's chart: a bar for each client's CPU time, in a panel for each workload.

use super::report::Metric;
use super::script::Workload;
use super::{Client, Series};

const PANELS: [(Workload, &str); 5] = [
    (Workload::A, "200 turns"),
    (Workload::ATls, "200 turns over TLS, with paced events"),
    (Workload::B, "500 conversations of 10 turns"),
    (Workload::BTls, "500 conversations of 10 turns over TLS, with paced events"),
    (Workload::C, "A 1 MB input"),
];
const LONGEST_BAR: f64 = 440.0;

/// An SVG image of those panels that were measured.
pub fn draw(all: &[Series]) -> String {
    let (mut marks, mut y) = (String::new(), 0);
    for (workload, title) in PANELS {
        let measured = all.iter().filter(|series| series.workload == workload);
        let bars: Vec<_> = measured.map(|it| (it.client, Metric::Cpu.median(it))).collect();
        let Some(most) = bars.iter().map(|bar| bar.1).reduce(f64::max) else { continue };
        y += 24;
        marks += &format!("<text x='12' y='{y}' font-weight='bold'>{title}: CPU, ms</text>\n");
        for (client, cpu) in bars {
            y += 22;
            let (name, width) = (client.name(), (cpu / most * LONGEST_BAR).ceil());
            let colour = if client == Client::Arnese { "#c2571a" } else { "#a9b1ba" };
            let (top, end) = (y - 13, 136.0 + width);
            marks += &format!(
                "<text x='122' y='{y}' text-anchor='end'>{name}</text>\
                 <rect x='130' y='{top}' width='{width}' height='17' fill='{colour}'/>\
                 <text x='{end}' y='{y}'>{cpu:.0}</text>\n"
            );
        }
        y += 10;
    }
    let height = y + 10;
    format!(
        "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 640 {height}' \
         font-family='sans-serif' font-size='13'>\n\
         <rect width='640' height='{height}' fill='#fff'/>\n{marks}</svg>\n"
    )
}
