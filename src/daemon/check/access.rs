//! Whether another user could connect to a unix socket, judged from owners and modes.

use std::ffi::CString;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use nix::unistd::{Gid, User, getgrouplist};

const WRITE: u32 = 0o2;
const ENTER: u32 = 0o1;

/// The socket or the folder below `root` that would stop `user`. What we cannot see ourselves passes.
pub(super) fn obstacle<'a>(user: &str, socket: &'a Path, root: &Path) -> Option<&'a Path> {
    let account = User::from_name(user).ok()??;
    let groups = getgrouplist(&CString::new(user).ok()?, account.gid).ok()?;
    socket.ancestors().take_while(|path| *path != root).find(|path| {
        let Ok(file) = path.metadata() else { return false };
        let rights = if file.uid() == account.uid.as_raw() {
            file.mode() >> 6
        } else if groups.contains(&Gid::from_raw(file.gid())) {
            file.mode() >> 3
        } else {
            file.mode()
        };
        rights & if *path == socket { WRITE } else { ENTER } == 0
    })
}
