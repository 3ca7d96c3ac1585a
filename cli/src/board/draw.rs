//! The layout: the host and the tabs, a list, one page that scrolls, and the keys.

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::{Color, Style};
use ratatui::text::{Line, Span, Text};
use wicket_daemon::now;

use super::dialog::Keys;
use super::header;
use super::lists::{self, Item};
use super::page::{BOLD, DIM, GOOD, PLAIN, Page, Rows, SELECTED, WARNING, cell, sentence};
use super::prompt::countdown;
use super::state::{Board, Scroll, Tab};
use crate::format::conversation::run_title;
use crate::qr::{INK, PAPER, Qr};

pub(super) fn board(frame: &mut Frame, board: &mut Board) {
    let area = frame.area();
    board.fits = area.width >= MIN_COLUMNS && area.height >= MIN_ROWS;
    if !board.fits {
        let text = format!("Too small: the board needs {MIN_COLUMNS} columns and {MIN_ROWS} rows. Ctrl-C quits.");
        board.unsettle();
        return frame.render_widget(Text::from(sentence(WARNING, &text, area.width)), area);
    }
    if board.dialog.is_none() && board.conversation.is_some() {
        return conversation(frame, board);
    }
    let mut page = page(board);
    if let Some((qr, link)) = board.dialog.as_ref().and_then(|dialog| dialog.qr()) {
        let (columns, rows) = (qr.columns() + usize::from(MIN_BESIDE_QR), qr.rows().len());
        if columns <= area.width.into() && rows <= area.height.into() {
            let beside = draw_qr(frame, qr);
            let top = header::narrow(&board.view.status, beside.width);
            return stack(frame, beside, top, &page, keys(&board.own_keys(), beside.width), &mut board.scroll);
        }
        page.say(WARNING, format!("The QR needs {columns} columns and {rows} rows. Enlarge the window, or open:"));
        page.exact(link);
    }
    let mut top = header::full(board, area.width);
    match &board.dialog {
        Some(dialog) if dialog.answers_prompt() => top.push(timed_rule(board, area.width, "Answering".into())),
        Some(_) => top.push(rule(area.width, DIM, "")),
        None => top.extend([rule(area.width, DIM, "")].into_iter().chain(list(board, area))),
    }
    stack(frame, area, top, &page, footer(board, area.width), &mut board.scroll);
}

/// The page gets the rows that are left, and a rule below it that says how much of it is out of sight.
fn stack(frame: &mut Frame, area: Rect, top: Rows, page: &Page, bottom: Rows, scroll: &mut Scroll) {
    let ((rows, focus), height) = (page.rows(area.width), room(area, &top, &bottom));
    // A page opens at its top, and follows the cursor only once that moves.
    if let Some(row) = focus.filter(|row| scroll.focus.is_some_and(|before| before != *row)) {
        scroll.top = scroll.top.max((row + ROWS_AT_CURSOR).saturating_sub(height)).min(row);
    }
    *scroll = Scroll { top: scroll.top.min(rows.len().saturating_sub(height)), height, focus };
    let (style, label) = match (scroll.top, rows.len().saturating_sub(scroll.top + height)) {
        (0, 0) => (DIM, String::new()),
        (above, 0) => (PLAIN, format!("The end. {above} above: PgUp k Home")),
        (_, below) => (WARNING, format!("{below} more below: PgDn j End")),
    };
    let shown = rows.into_iter().skip(scroll.top).take(height).collect();
    render(frame, area, [top, shown, vec![rule(area.width, style, &label)], bottom]);
}

fn conversation(frame: &mut Frame, board: &mut Board) {
    let area = frame.area();
    let title = board.open_run().map_or_else(|| "Conversation".into(), run_title);
    let mut top = header::full(board, area.width);
    top.push(rule(area.width, BOLD, &fitted(&title, area.width)));
    let bottom = footer(board, area.width);
    let Some(conversation) = &mut board.conversation else { return };
    let (shown, (style, label)) = conversation.window(area.width, room(area, &top, &bottom));
    render(frame, area, [top, shown, vec![rule(area.width, style, &fitted(&label, area.width))], bottom]);
}

/// How many rows are left for the page.
fn room(area: Rect, top: &Rows, bottom: &Rows) -> usize {
    usize::from(area.height).saturating_sub(top.len() + 1 + bottom.len())
}

fn render(frame: &mut Frame, area: Rect, [top, page, rule, bottom]: [Rows; 4]) {
    let fixed = |rows: &Rows| Constraint::Length(rows.len().try_into().unwrap_or(u16::MAX));
    let areas: [Rect; 4] =
        Layout::vertical([fixed(&top), Constraint::Fill(1), fixed(&rule), fixed(&bottom)]).areas(area);
    for (rows, area) in [top, page, rule, bottom].into_iter().zip(areas) {
        frame.render_widget(Text::from(rows), area);
    }
}

/// Outside text, made safe and short enough for a rule's label.
fn fitted(text: &str, width: u16) -> String {
    cell(text, usize::from(width).saturating_sub(RULE_MARGIN)).trim_end().into()
}

/// Returns the area that is left beside it.
fn draw_qr(frame: &mut Frame, qr: &Qr) -> Rect {
    let columns = Constraint::Length(qr.columns().try_into().unwrap_or(u16::MAX));
    let [left, beside] = Layout::horizontal([columns, Constraint::Fill(1)]).spacing(1).areas(frame.area());
    let style = Style::new().fg(Color::Indexed(INK)).bg(Color::Indexed(PAPER));
    frame.render_widget(Text::from_iter(qr.rows().into_iter().map(|row| Span::styled(row, style))), left);
    beside
}

fn page(board: &Board) -> Page {
    let (mut page, hint) = match (&board.dialog, board.item(), board.tab) {
        (Some(dialog), ..) => return dialog.page(),
        (_, Some(item), _) => return item.page(&board.view),
        _ if !board.view.status.running => (Page::default(), "The board reconnects by itself."),
        (.., Tab::Prompts) => (Page::default(), "No prompt waits."),
        (.., Tab::Runs) => (Page::default(), "No run has been heard from. Add an agent with `wicket connect`."),
        (.., Tab::Fleets) => (Page::default(), "There is no fleet."),
        (.., Tab::Devices) => (lists::pending(&board.view), "No device is paired. Press p to pair one."),
        (.., Tab::Apps) => (Page::default(), "No app is deployed. Deploy one with `wicket app deploy`."),
        (.., Tab::People) => (Page::default(), "There is no guest. Pair one's phone with `wicket pair --guest NAME`."),
    };
    page.say(PLAIN, hint);
    page
}

fn list(board: &Board, area: Rect) -> Rows {
    let (items, Some(selected)) = (board.items(board.tab), board.position(board.tab)) else { return Vec::new() };
    // A prompt needs the room more than its list does.
    let most = usize::from(area.height) / if board.tab == Tab::Prompts { 6 } else { 4 };
    let (width, first) =
        (usize::from(area.width), selected.saturating_sub(most / 2).min(items.len().saturating_sub(most)));
    let row = |(at, item): (usize, &Item)| {
        let ([name, second, rest], narrow) = (item.columns(), width / 6);
        let (style, cursor) = if at == selected { (SELECTED, '>') } else { (PLAIN, ' ') };
        let marks = format!("{cursor}{}", if item.needs_attention() { '!' } else { ' ' });
        // A project and its branch need more room than a count does.
        let wide = if matches!(item, Item::Run(_)) { width / 4 } else { narrow };
        let rest = cell(&rest, width.saturating_sub(marks.len() + narrow + wide + 2));
        Line::styled(format!("{marks}{} {} {rest}", cell(&name, narrow), cell(&second, wide)), style)
    };
    let place = match board.item() {
        Some(Item::Prompt(shown)) => format!(" · asked {}", lists::ago(shown.prompt.asked_at)),
        _ => String::new(),
    };
    let rule = timed_rule(board, area.width, format!("{} of {}{place}", selected + 1, items.len()));
    items.iter().enumerate().skip(first).take(most).map(row).chain([rule]).collect()
}

/// A rule with the selected prompt's countdown, if it has one.
fn timed_rule(board: &Board, width: u16, label: String) -> Line<'static> {
    let Some(Item::Prompt(shown)) = board.item() else { return rule(width, DIM, &label) };
    match shown.prompt.deadline {
        Some(deadline) => rule(width, WARNING, &format!("{label} · {} left", countdown(deadline.since(now().wall)))),
        None => rule(width, DIM, &label),
    }
}

fn footer(board: &Board, width: u16) -> Rows {
    let mut rows = match &board.notice {
        Some((Ok(done), _)) => sentence(GOOD, done, width),
        Some((Err(problem), _)) => sentence(WARNING, problem, width),
        None => Vec::new(),
    };
    rows.truncate(MAX_NOTICE_ROWS);
    if let Some((label, text)) = board.dialog.as_ref().and_then(|dialog| dialog.field()) {
        let (typed, _) = Page::default().prose(&format!("{text}█")).rows(width);
        rows.push(Line::styled(format!("{label}:"), BOLD));
        rows.extend_from_slice(&typed[typed.len().saturating_sub(MAX_FIELD_ROWS)..]);
    }
    rows.extend(keys(&board.own_keys(), width));
    if board.dialog.is_none() && board.conversation.is_none() {
        rows.extend(keys(&board.common_keys(), width));
    }
    rows
}

/// At least one row, so that the page does not jump as keys come and go.
fn keys(keys: &Keys, width: u16) -> Rows {
    let (mut rows, mut row) = (Vec::new(), Line::default());
    for (key, action) in keys {
        let hint = Line::from(vec![Span::styled(*key, BOLD.cyan()), Span::raw(format!(" {action}"))]);
        if row.width() + hint.width() > width.into() {
            rows.push(std::mem::take(&mut row));
        }
        row.extend(hint.spans.into_iter().chain([Span::raw("   ")]));
    }
    rows.push(row);
    rows
}

fn rule(width: u16, style: Style, label: &str) -> Line<'static> {
    let label = if label.is_empty() { String::new() } else { format!(" {label} ") };
    Line::from(vec![Span::styled("──", DIM), Span::styled(label, style), Span::styled("─".repeat(width.into()), DIM)])
}

/// Four tabs fit side by side.
const MIN_COLUMNS: u16 = 50;
/// Some of the page is left beside an alert, the list and the keys.
const MIN_ROWS: u16 = 16;
/// A gap, and the code on one row.
const MIN_BESIDE_QR: u16 = 24;
/// The strokes and the spaces around a label.
const RULE_MARGIN: usize = 6;
/// Enough for an error and its fix.
const MAX_NOTICE_ROWS: usize = 3;
/// The end of what is typed. More would push the prompt away.
const MAX_FIELD_ROWS: usize = 3;
/// An option and the start of its description.
const ROWS_AT_CURSOR: usize = 3;
