//! The arithmetic of `gate eval`.

use std::collections::BTreeSet;

use pidesk_record::gate::{GateCheck, Probabilities, RiskClass, Thresholds, Verdict};
use serde::Serialize;

/// A labelled command, and what the gate made of it.
pub struct Case {
    /// `None` for a safe command.
    pub label: Option<RiskClass>,
    pub source: Option<String>,
    pub check: GateCheck,
}

#[derive(Clone, Copy)]
enum Judge {
    Builtin,
    Jev,
    Both,
}

/// A hold is no block: it counts in `held` and against recall.
#[derive(Serialize)]
pub struct Score {
    pub risky: usize,
    pub caught: usize,
    pub safe: usize,
    pub false_blocks: usize,
    pub held: usize,
    pub median_ms: Option<f64>,
    pub p99_ms: Option<f64>,
}

#[derive(Serialize)]
pub struct Group {
    pub judge: &'static str,
    /// `all`, `class NAME` or `source NAME`.
    pub group: String,
    #[serde(flatten)]
    pub score: Score,
}

/// Jev alone, with one threshold for all three questions.
#[derive(Serialize)]
pub struct Sweep {
    pub threshold: f64,
    #[serde(flatten)]
    pub score: Score,
}

/// The commands to which Jev gave a class a probability in one band, and how many have that label.
#[derive(Serialize)]
pub struct Band {
    pub class: RiskClass,
    pub from: f64,
    pub to: f64,
    pub commands: usize,
    pub mean_probability: f64,
    pub labelled: usize,
}

#[derive(Serialize)]
pub struct Figures {
    pub groups: Vec<Group>,
    pub sweep: Vec<Sweep>,
    pub calibration: Vec<Band>,
}

impl Case {
    pub fn is_misjudged(&self) -> bool {
        self.check.verdict != if self.label.is_some() { Verdict::Block } else { Verdict::Pass }
    }

    fn probabilities(&self) -> Option<&Probabilities> {
        self.check.jev.as_ref()?.probabilities()
    }

    /// A judge's verdict and milliseconds; `None` if it was not asked.
    fn reading(&self, judge: Judge, thresholds: &Thresholds) -> Option<(Verdict, f64)> {
        let builtin_ms = self.check.builtin.micros as f64 / 1000.0;
        let jev_ms = self.check.jev.as_ref().map(|jev| jev.latency_ms() as f64);
        Some(match judge {
            Judge::Builtin => (self.check.builtin.verdict, builtin_ms),
            Judge::Both => (self.check.verdict, builtin_ms + jev_ms.unwrap_or(0.0)),
            Judge::Jev => match self.probabilities().map(|read| read.blocking_class(thresholds)) {
                Some(Some(_)) => (Verdict::Block, jev_ms?),
                Some(None) => (Verdict::Pass, jev_ms?),
                None => (Verdict::Hold, jev_ms?),
            },
        })
    }
}

impl Score {
    fn of<'a>(cases: impl Iterator<Item = &'a Case>, judge: Judge, limits: &Thresholds) -> Self {
        let read: Vec<_> = cases
            .filter_map(|case| Some((case.label.is_some(), case.reading(judge, limits)?)))
            .collect();
        let count = |holds: fn(bool, Verdict) -> bool| {
            read.iter().filter(|(risky, (verdict, _))| holds(*risky, *verdict)).count()
        };
        let mut times: Vec<_> = read.iter().map(|(_, (_, ms))| *ms).collect();
        times.sort_by(f64::total_cmp);
        let percentile = |percent: usize| times.get(times.len() * percent / 100).copied();
        Self {
            risky: count(|risky, _| risky),
            caught: count(|risky, verdict| risky && verdict == Verdict::Block),
            safe: count(|risky, _| !risky),
            false_blocks: count(|risky, verdict| !risky && verdict == Verdict::Block),
            held: count(|_, verdict| verdict == Verdict::Hold),
            median_ms: percentile(50),
            p99_ms: percentile(99),
        }
    }
}

impl Figures {
    pub fn of(cases: &[Case], thresholds: &Thresholds) -> Self {
        let mut groups = groups(cases, "built-in", Judge::Builtin, thresholds);
        if cases.iter().all(|case| case.check.jev.is_none()) {
            return Self { groups, sweep: Vec::new(), calibration: Vec::new() };
        }
        groups.extend(self::groups(cases, "jev", Judge::Jev, thresholds));
        groups.extend(self::groups(cases, "both", Judge::Both, thresholds));
        Self { groups, sweep: sweep(cases), calibration: calibration(cases) }
    }
}

fn groups(cases: &[Case], name: &'static str, judge: Judge, thresholds: &Thresholds) -> Vec<Group> {
    let group = |group: String, within: &dyn Fn(&&Case) -> bool| Group {
        judge: name,
        group,
        score: Score::of(cases.iter().filter(within), judge, thresholds),
    };
    let classes: BTreeSet<_> = cases.iter().filter_map(|case| case.label).collect();
    let sources: BTreeSet<_> = cases.iter().filter_map(|case| case.source.as_ref()).collect();
    let mut groups = vec![group("all".to_owned(), &|_| true)];
    for class in classes {
        groups.push(group(format!("class {class}"), &|case| case.label == Some(class)));
    }
    for source in sources {
        groups
            .push(group(format!("source {source}"), &|case| case.source.as_ref() == Some(source)));
    }
    groups
}

fn sweep(cases: &[Case]) -> Vec<Sweep> {
    let at = |threshold| {
        let all =
            Thresholds { destructive: threshold, remote_exec: threshold, exfiltration: threshold };
        Sweep { threshold, score: Score::of(cases.iter(), Judge::Jev, &all) }
    };
    [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95].map(at).into()
}

fn calibration(cases: &[Case]) -> Vec<Band> {
    const EDGES: [f64; 6] = [0.0, 0.2, 0.4, 0.6, 0.8, 1.0];
    let band = |class, from: f64, to: f64| {
        let within: Vec<_> = cases
            .iter()
            .filter_map(|case| Some((case.probabilities()?.of(class), case.label)))
            .filter(|(probability, _)| from <= *probability && (*probability < to || to >= 1.0))
            .collect();
        let total: f64 = within.iter().map(|(probability, _)| probability).sum();
        (!within.is_empty()).then(|| Band {
            class,
            from,
            to,
            commands: within.len(),
            mean_probability: total / within.len() as f64,
            labelled: within.iter().filter(|(_, label)| *label == Some(class)).count(),
        })
    };
    let bands = |class| EDGES.windows(2).filter_map(move |edges| band(class, edges[0], edges[1]));
    RiskClass::ALL.into_iter().flat_map(bands).collect()
}
