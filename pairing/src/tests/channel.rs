use proptest::prelude::*;

use super::World;
use crate::channel::{Dialling, Purpose, Unconfirmed};
use crate::keys::NoiseKey;
use crate::{MAX_PLAINTEXT, Session, Violation};

/// Returns the first frame, the phone's session and the host's side.
fn dial(world: &mut World) -> (Vec<u8>, Session, Unconfirmed) {
    let (device, host) = (world.device(), world.keys.noise().public());
    let (dialling, first) = Dialling::start(&device, &host, Purpose::Control, &mut world.rng).unwrap();
    let (unconfirmed, reply) = Unconfirmed::accept(world.keys.noise(), &first, &mut world.rng).unwrap();
    (first, dialling.finish(&reply).unwrap(), unconfirmed)
}

#[test]
fn a_replayed_connection_is_never_confirmed() {
    let mut world = World::from_seed(1);
    let (first, mut phone, host) = dial(&mut world);
    let hello = phone.seal(b"hello").unwrap();
    assert_eq!(host.confirm(&hello).unwrap().2, b"hello");
    let (replayed, _) = Unconfirmed::accept(world.keys.noise(), &first, &mut world.rng).unwrap();
    assert_eq!(replayed.confirm(&hello).err(), Some(Violation::Decryption));
}

#[test]
fn version_and_purpose_cannot_be_changed_on_the_way() {
    let mut world = World::from_seed(2);
    let (first, ..) = dial(&mut world);
    for (index, value, refusal) in
        [(1, 2, Violation::Decryption), (1, 9, Violation::Unsupported), (0, 2, Violation::Unsupported)]
    {
        let mut changed = first.clone();
        changed[index] = value;
        assert_eq!(Unconfirmed::accept(world.keys.noise(), &changed, &mut world.rng).err(), Some(refusal));
    }
}

#[test]
fn one_bad_message_ends_a_session_for_good() {
    let (_, mut phone, host) = dial(&mut World::from_seed(3));
    let (mut host, ..) = host.confirm(&phone.seal(b"hello").unwrap()).unwrap();
    let honest = phone.seal(b"allow").unwrap();
    assert_eq!(host.open(&[0; 21]), Err(Violation::Decryption));
    assert_eq!(host.open(&honest), Err(Violation::Decryption));
    assert_eq!(host.seal(b"receipt"), Err(Violation::Decryption));
}

#[test]
fn a_message_holds_up_to_the_limit() {
    let (_, mut phone, host) = dial(&mut World::from_seed(4));
    assert_eq!(phone.seal(&vec![7; MAX_PLAINTEXT + 1]), Err(Violation::Malformed));
    assert_eq!(host.confirm(&phone.seal(&vec![7; MAX_PLAINTEXT]).unwrap()).unwrap().2.len(), MAX_PLAINTEXT);
}

#[test]
fn low_order_keys_are_refused() {
    let mut world = World::from_seed(5);
    let device = world.device();
    let dialled = Dialling::start(&device, &NoiseKey([0; 32]), Purpose::Control, &mut world.rng);
    assert_eq!(dialled.err(), Some(Violation::WeakKey));
    assert_eq!(device.ticket(&NoiseKey([0; 32]), "https://relay.example").err(), Some(Violation::WeakKey));
}

proptest! {
    #[test]
    fn garbage_opens_nothing(body in prop::collection::vec(any::<u8>(), 0..200)) {
        let mut world = World::from_seed(6);
        let first = [&[1, 1], body.as_slice()].concat();
        prop_assert!(Unconfirmed::accept(world.keys.noise(), &first, &mut world.rng).is_err());
        prop_assert!(world.offer.greet(world.keys.noise(), &first, &mut world.rng, world.now).is_err());
    }
}
