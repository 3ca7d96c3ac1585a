use super::{SHOP, World, shell};
use crate::{Risk, Verdict};

/// The outcome, the risks and the command of each row.
pub(super) fn rows() -> Vec<(&'static str, &'static str, String)> {
    let lines = include_str!("commands.txt").lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    let row = |line: &'static str| {
        let (outcome, rest) = line.split_once(' ').unwrap();
        let (risks, command) = rest.trim_start().split_once(' ').unwrap();
        (outcome, risks, command.trim_start().replace('⏎', "\n"))
    };
    lines.map(row).collect()
}

#[test]
fn the_defaults_give_the_pinned_verdicts() {
    let world = World::new();
    let policy = world.policy(&[]);
    assert!(rows().len() >= 200);
    let mut wrong = Vec::new();
    for (outcome, risks, command) in rows() {
        let analysis = world.analyse(&shell(&command));
        let judgement = policy.judge(&analysis, SHOP);
        let got = super::outcome(&judgement);
        let letters: String = analysis.risks().into_iter().map(letter).collect();
        if (got, letters.as_str()) != (outcome, risks.trim_matches('-')) {
            wrong.push(format!("{command:?}: {got} {letters}, not {outcome} {risks}. {}", judgement.reason));
        }
        let broken = policy.without_allows().judge(&analysis, SHOP);
        assert_eq!(broken.verdict, judgement.verdict.max(Verdict::Ask), "{command}");
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

pub(super) fn letter(risk: Risk) -> char {
    match risk {
        Risk::Deletes => 'D',
        Risk::SendsData => 'S',
        Risk::RunsDownloadedCode => 'C',
        Risk::RewritesHistory => 'H',
        Risk::UsesPrivilege => 'P',
        Risk::WritesOutsideProject => 'O',
        Risk::ChangesSystem => 'Y',
        Risk::ShowsSecret => 'K',
        Risk::LeavesSandbox => 'X',
    }
}
