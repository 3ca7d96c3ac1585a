//! What an agent's terminal shows.

pub(crate) struct Screen {
    pub(crate) rows: Vec<Vec<Cell>>,
    /// Its column and its row.
    pub(crate) cursor: (usize, usize),
}

/// One character on a screen.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) struct Cell {
    pub(crate) character: char,
    pub(crate) is_dim: bool,
    pub(crate) is_inverse: bool,
}

impl Screen {
    /// Reads rows with escape sequences for their styles, as tmux's `capture-pane -e` and the runner give them.
    pub(crate) fn parse(captured: &str, cursor: (usize, usize)) -> Self {
        let (mut rows, mut row, mut pen) = (Vec::new(), Vec::new(), Cell::default());
        let mut characters = captured.chars();
        while let Some(character) = characters.next() {
            match character {
                '\n' => rows.push(std::mem::take(&mut row)),
                '\x1b' => match characters.next() {
                    Some('[') => pen.set_style(&characters.by_ref().take_while(|it| *it != 'm').collect::<String>()),
                    // A link, which ends with an escape and a backslash.
                    Some(']') => drop(characters.by_ref().skip_while(|it| *it != '\x1b').nth(1)),
                    _ => {}
                },
                character => row.push(Cell { character, ..pen }),
            }
        }
        Self { rows, cursor }
    }
}

impl Cell {
    fn set_style(&mut self, codes: &str) {
        let mut codes = codes.split(';');
        while let Some(code) = codes.next() {
            match code {
                "" | "0" => *self = Self::default(),
                "2" | "22" => self.is_dim = code == "2",
                "7" | "27" => self.is_inverse = code == "7",
                // The numbers of a colour are no styles.
                "38" | "48" | "58" => {
                    let numbers = if codes.next() == Some("2") { 3 } else { 1 };
                    codes.nth(numbers - 1);
                }
                _ => {}
            }
        }
    }
}
