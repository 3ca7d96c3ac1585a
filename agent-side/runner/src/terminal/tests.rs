mod filter;
mod keys;
mod session;
mod typing;
