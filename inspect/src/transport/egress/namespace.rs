//! Puts a child into a new network namespace whose only device is loopback.
//!
//! Every address is routed to that device, so an attempt to leave shows there as a packet and is refused at once.

use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::net::UnixDatagram;
use std::os::unix::process::CommandExt;
use std::process::Command;

use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;
use rustix::net::{self, AddressFamily, RecvFlags, SendFlags, SocketFlags, SocketType};
use rustix::net::{RecvAncillaryBuffer, RecvAncillaryMessage, SendAncillaryBuffer, SendAncillaryMessage};
use rustix::thread::UnshareFlags;

const LOOPBACK_INDEX: u32 = 1;
pub const SNAP_BYTES: usize = 512;

/// Where the child leaves a packet socket of its namespace.
pub struct Handover(UnixDatagram);

/// Makes `command` confine itself before it runs. If it cannot, it does not run.
#[allow(unsafe_code)]
pub fn confine(command: &mut Command) -> io::Result<Handover> {
    let (ours, theirs) = UnixDatagram::pair()?;
    let own = |id: u32| format!("{id} {id} 1");
    let (user, group) = (own(rustix::process::geteuid().as_raw()), own(rustix::process::getegid().as_raw()));
    let prepare = move || {
        enter(&user, &group)?;
        route_to_loopback()?;
        hand_over(&open_tap()?, &theirs)
    };
    // SAFETY: between fork and exec, `prepare` only makes system calls. It neither allocates nor locks.
    unsafe { command.pre_exec(prepare) };
    Ok(Handover(ours))
}

#[allow(unsafe_code)]
fn enter(user: &str, group: &str) -> io::Result<()> {
    // SAFETY: only unsharing the descriptor table is hazardous, and these flags leave it alone.
    let unshare = |flags| unsafe { rustix::thread::unshare_unsafe(flags) };
    if unshare(UnshareFlags::NEWNET).is_ok() {
        return Ok(());
    }
    // Without privilege, a user namespace grants it. The provider keeps its own ids there.
    unshare(UnshareFlags::NEWUSER | UnshareFlags::NEWNET)?;
    for (path, text) in
        [(c"/proc/self/setgroups", "deny"), (c"/proc/self/uid_map", user), (c"/proc/self/gid_map", group)]
    {
        rustix::io::write(rustix::fs::open(path, OFlags::WRONLY | OFlags::CLOEXEC, Mode::empty())?, text.as_bytes())?;
    }
    Ok(())
}

/// `ip link set lo up`, then `ip route add local default dev lo` for both families.
fn route_to_loopback() -> io::Result<()> {
    let netlink = net::socket_with(AddressFamily::NETLINK, SocketType::RAW, SocketFlags::CLOEXEC, None)?;
    let (index, up) = (LOOPBACK_INDEX.to_ne_bytes(), (libc::IFF_UP as u32).to_ne_bytes());
    request(&netlink, libc::RTM_NEWLINK, 0, &[&[0; 4], &index, &up, &up])?;
    let add_route = |family: i32| {
        let route =
            [family as u8, 0, 0, 0, libc::RT_TABLE_LOCAL, libc::RTPROT_BOOT, libc::RT_SCOPE_HOST, libc::RTN_LOCAL];
        let parts: [&[u8]; 5] = [&route, &[0; 4], &8_u16.to_ne_bytes(), &libc::RTA_OIF.to_ne_bytes(), &index];
        request(&netlink, libc::RTM_NEWROUTE, libc::NLM_F_CREATE, &parts)
    };
    add_route(libc::AF_INET)?;
    match add_route(libc::AF_INET6) {
        // The kernel has no IPv6, or has it switched off.
        Err(Errno::OPNOTSUPP | Errno::AFNOSUPPORT | Errno::ACCESS) => Ok(()),
        outcome => Ok(outcome?),
    }
}

/// Sends one netlink request, and reads the error code that follows the header of its acknowledgement.
fn request(netlink: &OwnedFd, kind: u16, flags: i32, parts: &[&[u8]]) -> Result<(), Errno> {
    let (mut message, mut length) = ([0; 64], size_of::<libc::nlmsghdr>());
    for part in parts {
        message[length..length + part.len()].copy_from_slice(part);
        length += part.len();
    }
    message[..4].copy_from_slice(&(length as u32).to_ne_bytes());
    message[4..6].copy_from_slice(&kind.to_ne_bytes());
    message[6..8].copy_from_slice(&((flags | libc::NLM_F_REQUEST | libc::NLM_F_ACK) as u16).to_ne_bytes());
    net::send(netlink, &message[..length], SendFlags::empty())?;
    net::recv(netlink, &mut message, RecvFlags::empty())?;
    match i32::from_ne_bytes([message[16], message[17], message[18], message[19]]) {
        0 => Ok(()),
        code => Err(Errno::from_raw_os_error(-code)),
    }
}

const fn step(code: u32, k: u32, jt: u8, jf: u8) -> libc::sock_filter {
    libc::sock_filter { code: code as u16, jt, jf, k }
}

const BYTE_AT: u32 = libc::BPF_LD | libc::BPF_B | libc::BPF_ABS;
const WORD_AT: u32 = libc::BPF_LD | libc::BPF_W | libc::BPF_ABS;
const IF_EQUAL: u32 = libc::BPF_JMP | libc::BPF_JEQ;

/// Drops what goes to loopback, which could crowd out the rest. UDP is kept for the lookups in it.
static FILTER: [libc::sock_filter; 13] = [
    step(BYTE_AT, 0, 0, 0),
    step(libc::BPF_ALU | libc::BPF_RSH, 4, 0, 0),
    step(IF_EQUAL, 4, 0, 4),
    // IPv4: the protocol, then the start of the destination.
    step(BYTE_AT, 9, 0, 0),
    step(IF_EQUAL, libc::IPPROTO_UDP as u32, 6, 0),
    step(BYTE_AT, 16, 0, 0),
    step(IF_EQUAL, 127, 5, 4),
    // IPv6: the same.
    step(BYTE_AT, 6, 0, 0),
    step(IF_EQUAL, libc::IPPROTO_UDP as u32, 2, 0),
    step(WORD_AT, 24, 0, 0),
    step(IF_EQUAL, 0, 1, 0),
    step(libc::BPF_RET, SNAP_BYTES as u32, 0, 0),
    step(libc::BPF_RET, 0, 0, 0),
];

#[allow(unsafe_code)]
fn open_tap() -> io::Result<OwnedFd> {
    let tap = net::socket_with(AddressFamily::PACKET, SocketType::DGRAM, SocketFlags::CLOEXEC, Some(net::eth::ALL))?;
    net::sockopt::set_socket_recv_buffer_size(&tap, 4 << 20)?;
    let program = libc::sock_fprog { len: FILTER.len() as u16, filter: FILTER.as_ptr().cast_mut() };
    let (value, size) = ((&raw const program).cast(), size_of_val(&program) as libc::socklen_t);
    // SAFETY: the kernel only reads `program` and the static filter that it points to.
    match unsafe { libc::setsockopt(tap.as_raw_fd(), libc::SOL_SOCKET, libc::SO_ATTACH_FILTER, value, size) } {
        0 => Ok(tap),
        _ => Err(io::Error::last_os_error()),
    }
}

/// Whether the kernel had to drop a packet because the tap was full.
#[allow(unsafe_code)]
pub fn has_overflowed(tap: &OwnedFd) -> bool {
    let mut counts = libc::tpacket_stats { tp_packets: 0, tp_drops: 0 };
    let (value, mut size) = ((&raw mut counts).cast(), size_of::<libc::tpacket_stats>() as libc::socklen_t);
    // SAFETY: the kernel writes at most `size` bytes, which is the size of `counts`.
    let code =
        unsafe { libc::getsockopt(tap.as_raw_fd(), libc::SOL_PACKET, libc::PACKET_STATISTICS, value, &mut size) };
    code != 0 || counts.tp_drops > 0
}

fn hand_over(tap: &OwnedFd, to: &UnixDatagram) -> io::Result<()> {
    let (taps, mut space) = ([tap.as_fd()], [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))]);
    let mut control = SendAncillaryBuffer::new(&mut space);
    control.push(SendAncillaryMessage::ScmRights(&taps));
    Ok(net::sendmsg(to, &[IoSlice::new(&[0])], &mut control, SendFlags::empty()).map(drop)?)
}

impl Handover {
    /// The tap, which is there as soon as the spawn has returned.
    pub fn take(self) -> io::Result<OwnedFd> {
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let mut control = RecvAncillaryBuffer::new(&mut space);
        let flags = RecvFlags::DONTWAIT | RecvFlags::CMSG_CLOEXEC;
        net::recvmsg(&self.0, &mut [IoSliceMut::new(&mut [0])], &mut control, flags)?;
        let tap = control.drain().find_map(|message| match message {
            RecvAncillaryMessage::ScmRights(mut taps) => taps.next(),
            _ => None,
        });
        tap.ok_or_else(|| io::Error::other("the confined process handed over no socket"))
    }
}
