//! How the daemon reaches a port in a sandbox. It sends the port's number, as two bytes in network order, to a socket of
//! the runner's. The runner closes the connection, or answers with one byte and then passes bytes both ways.

/// The socket's name in a launch's folder.
pub const SOCKET: &str = "ports.sock";
/// The runner's answer.
pub const CONNECTED: u8 = 1;
