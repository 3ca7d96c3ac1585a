mod filter;
mod keys;
mod session;
