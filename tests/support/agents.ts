/** The real agent programs, each with a scratch HOME and a scripted model. */

export * from "./agents/claude";
export * from "./agents/codex";
export * from "./agents/common";
export * from "./agents/copilot";
export * from "./agents/following";
export * from "./agents/opencode";
