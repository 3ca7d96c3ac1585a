/** The warning for a run whose agent is told that a message was passed on, and not typed by its user. */
export const NOT_AS_USER = "The agent is told that a program sent this, and may not take it as your own words.";
