//! What a program has changed in a terminal, beside the characters on it. Another terminal can be brought to the same
//! state, and each can be put back. Every method that changes a mode returns the sequence for that change.

use std::collections::BTreeMap;

#[derive(Default)]
pub(super) struct Modes {
    /// Private modes as last set, oldest first, since the mouse's modes replace one another.
    private: Vec<(u16, bool)>,
    is_alternate: bool,
    /// The kitty keyboard protocol's stacks of flags, for the main and the alternate screen.
    keyboards: [Vec<u16>; 2],
    /// xterm's `modifyOtherKeys`.
    other_keys: u16,
    has_keypad: bool,
    inserts: bool,
    cursor_shape: u16,
    region: (u16, u16),
    settings: BTreeMap<Setting, String>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Setting {
    Title,
    Foreground,
    Background,
    CursorColour,
    Progress,
}

pub(super) fn is_allowed(mode: u16) -> bool {
    OFF_AT_FIRST.contains(&mode) || ON_AT_FIRST.contains(&mode) || ALTERNATE_SCREEN.contains(&mode)
}

impl Modes {
    pub(super) fn is_set(&self, mode: u16) -> bool {
        if ALTERNATE_SCREEN.contains(&mode) {
            return self.is_alternate;
        }
        self.private.iter().find(|(known, _)| *known == mode).map_or(ON_AT_FIRST.contains(&mode), |(_, is_on)| *is_on)
    }

    pub(super) fn set_private(&mut self, mode: u16, is_on: bool) -> String {
        if ALTERNATE_SCREEN.contains(&mode) {
            return self.switch_screen(is_on);
        }
        if !is_allowed(mode) {
            return String::new();
        }
        self.private.retain(|(known, _)| *known != mode);
        self.private.push((mode, is_on));
        private(mode, is_on)
    }

    pub(super) fn push_keyboard(&mut self, flags: u16) -> String {
        let stack = self.keyboard();
        if stack.len() >= MAX_KEYBOARD_STACK {
            return self.set_keyboard(flags, 1);
        }
        stack.push(flags & KEYBOARD_FLAGS);
        pushes(&[flags & KEYBOARD_FLAGS])
    }

    /// What lies below the program's own entries is the shell's.
    pub(super) fn pop_keyboard(&mut self, count: u16) -> String {
        let stack = self.keyboard();
        pops(&stack.split_off(stack.len().saturating_sub(count.max(1).into())))
    }

    pub(super) fn set_keyboard(&mut self, flags: u16, how: u16) -> String {
        let current = self.keyboard().last().copied().unwrap_or(0);
        let flags = match how {
            2 => current | flags,
            3 => current & !flags,
            _ => flags,
        };
        self.pop_keyboard(1) + &self.push_keyboard(flags)
    }

    pub(super) fn set_other_keys(&mut self, level: u16) -> String {
        self.other_keys = level;
        format!("\x1b[>4;{level}m")
    }

    pub(super) fn set_keypad(&mut self, is_on: bool) -> String {
        self.has_keypad = is_on;
        if is_on { "\x1b=" } else { "\x1b>" }.into()
    }

    pub(super) fn set_insert(&mut self, is_on: bool) -> String {
        self.inserts = is_on;
        if is_on { "\x1b[4h" } else { "\x1b[4l" }.into()
    }

    pub(super) fn set_cursor_shape(&mut self, shape: u16) -> String {
        self.cursor_shape = shape;
        format!("\x1b[{shape} q")
    }

    /// Zero stands for the screen's edge.
    pub(super) fn set_region(&mut self, top: u16, bottom: u16) -> String {
        self.region = (top, bottom);
        region(top, bottom)
    }

    pub(super) fn set(&mut self, setting: Setting, value: Option<String>) -> String {
        let sequence = setting.sequence(value.as_deref());
        match value {
            Some(value) => self.settings.insert(setting, value),
            None => self.settings.remove(&setting),
        };
        sequence
    }

    /// Brings a terminal in its usual state to the program's screen, before that is drawn.
    pub(super) fn enter_screen(&self) -> String {
        let [main, alternate] = &self.keyboards;
        if self.is_alternate { pushes(main) + &private(1049, true) + &pushes(alternate) } else { pushes(main) }
    }

    /// Sets all other modes, after the screen is drawn. It can move the cursor.
    pub(super) fn replay(&self) -> String {
        let lasting = self.private.iter().filter(|(mode, _)| *mode != SYNCHRONIZED_OUTPUT);
        let mut sequences: String = lasting.map(|(mode, is_on)| private(*mode, *is_on)).collect();
        sequences.extend(self.settings.iter().map(|(setting, value)| setting.sequence(Some(value))));
        sequences + &self.copy_simple_modes(self)
    }

    /// Puts the terminal back in its usual state, but for its title.
    pub(super) fn undo(&self) -> String {
        let mut sequences = String::from(PLAIN_PEN);
        for (mode, is_on) in self.private.iter().filter(|(mode, _)| !LEFT_AS_SET.contains(mode)) {
            if *is_on != ON_AT_FIRST.contains(mode) {
                sequences += &private(*mode, !is_on);
            }
        }
        sequences.extend(self.settings.keys().map(|setting| setting.sequence(None)));
        sequences += &self.copy_simple_modes(&Self::default());
        let [main, alternate] = &self.keyboards;
        if self.is_alternate {
            // Leaving restores the pen that the program had on entering.
            sequences += &(pops(alternate) + &private(1049, false) + PLAIN_PEN);
        }
        sequences + &pops(main)
    }

    /// Gives each simple mode that the program has changed the value that it has in `source`.
    fn copy_simple_modes(&self, source: &Self) -> String {
        let mut scratch = Self::default();
        let changes = [
            (self.other_keys != 0, scratch.set_other_keys(source.other_keys)),
            (self.has_keypad, scratch.set_keypad(source.has_keypad)),
            (self.inserts, scratch.set_insert(source.inserts)),
            (self.cursor_shape != 0, scratch.set_cursor_shape(source.cursor_shape)),
            (self.region != (0, 0), format!("\x1b7{}\x1b8", region(source.region.0, source.region.1))),
        ];
        changes.into_iter().filter_map(|(is_changed, sequence)| is_changed.then_some(sequence)).collect()
    }

    /// The alternate screen's keyboard flags are taken away with it, so that the user's next editor does not find them.
    fn switch_screen(&mut self, is_alternate: bool) -> String {
        match (std::mem::replace(&mut self.is_alternate, is_alternate), is_alternate) {
            (false, true) => private(1049, true) + &pushes(&self.keyboards[1]),
            (true, false) => pops(&self.keyboards[1]) + &private(1049, false),
            _ => String::new(),
        }
    }

    fn keyboard(&mut self) -> &mut Vec<u16> {
        &mut self.keyboards[usize::from(self.is_alternate)]
    }
}

impl Setting {
    fn sequence(self, value: Option<&str>) -> String {
        let (command, reset) = match self {
            Self::Title => ("0", None),
            Self::Foreground => ("10", Some("110")),
            Self::Background => ("11", Some("111")),
            Self::CursorColour => ("12", Some("112")),
            Self::Progress => ("9;4", Some("9;4;0")),
        };
        match (value, reset) {
            (Some(value), _) => format!("\x1b]{command};{value}\x07"),
            (None, Some(reset)) => format!("\x1b]{reset}\x07"),
            (None, None) => String::new(),
        }
    }
}

fn private(mode: u16, is_on: bool) -> String {
    format!("\x1b[?{mode}{}", if is_on { 'h' } else { 'l' })
}

fn region(top: u16, bottom: u16) -> String {
    match (top, bottom) {
        (0, 0) => "\x1b[r".into(),
        (top, 0) => format!("\x1b[{top}r"),
        (top, bottom) => format!("\x1b[{top};{bottom}r"),
    }
}

fn pushes(stack: &[u16]) -> String {
    stack.iter().map(|flags| format!("\x1b[>{flags}u")).collect()
}

fn pops(stack: &[u16]) -> String {
    if stack.is_empty() { String::new() } else { format!("\x1b[<{}u", stack.len()) }
}

/// No style, no link, and the usual character set.
pub(super) const PLAIN_PEN: &str = "\x1b[m\x1b]8;;\x1b\\\x1b(B\x0f";
pub(super) const BRACKETED_PASTE: u16 = 2004;
pub(super) const SYNCHRONIZED_OUTPUT: u16 = 2026;
/// Cursor keys, a blinking cursor, the mouse and focus, pasting, grapheme widths, and reports of the colour scheme.
const OFF_AT_FIRST: [u16; 13] =
    [1, 12, 1000, 1002, 1003, 1004, 1006, 1007, 1016, BRACKETED_PASTE, SYNCHRONIZED_OUTPUT, 2027, 2031];
/// Wrapping, and a visible cursor.
const ON_AT_FIRST: [u16; 2] = [7, 25];
/// Terminals differ in whether the wheel sends arrow keys at first, and either is harmless.
const LEFT_AS_SET: [u16; 1] = [1007];
const ALTERNATE_SCREEN: [u16; 3] = [47, 1047, 1049];
const KEYBOARD_FLAGS: u16 = 0b1_1111;
/// kitty keeps 8 entries, and the shell may have one.
const MAX_KEYBOARD_STACK: usize = 6;
