/** The real agent programs, each with a scratch HOME and a scripted model. */

export * from "./claude";
export * from "./codex";
export * from "./common";
export * from "./copilot";
export * from "./following";
export * from "./opencode";
