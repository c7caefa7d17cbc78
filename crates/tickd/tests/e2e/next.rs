//! `tickd next`, and what every command has in common.

use std::io;

use crate::program::{assert_refused, stdout_of, tickd};

const AFTER: &str = "--after=2031-03-29T00:00:00Z";

#[test]
fn people_see_slots_by_the_clocks_of_the_zone() {
    let arguments = ["next", "30 2 * * *", "--timezone=europe/paris", AFTER, "--count=2"];
    assert_eq!(
        stdout_of(tickd(&arguments).env("TZ", "Asia/Tokyo")),
        "Sat 2031-03-29 02:30:00 +01:00 Europe/Paris\nSun 2031-03-30 03:00:00 +02:00 Europe/Paris\n"
    );
}

#[test]
fn scripts_get_an_array_that_is_shorter_when_the_schedule_ends() {
    let json = |expression| stdout_of(&mut tickd(&["next", expression, AFTER, "-o", "json"]));
    assert_eq!(json("0 0 6 1 1 ? 2032"), "[\"2032-01-01T06:00:00Z\"]\n");
    assert_eq!(json("0 0 30 2 *"), "[]\n");
}

#[test]
fn bad_input_exits_2_with_its_cause() {
    let cases: [(&[&str], &str); 6] = [
        (&["next", "0 25 * * *"], "hour field `25`"),
        (&["next", "0 0 9 ? * 2"], "Tuesday in the unix dialect, but Monday in quartz"),
        (&["next", "@daily", "--timezone", "PST"], "ambiguous"),
        (&["next", "@daily", "--dialect", "spring"], "`unix` and `quartz`"),
        (&["next", "@daily", "--after", "noon"], "--after"),
        (&["next", "@daily", "--count", "100001"], "100000"),
    ];
    for (arguments, message) in cases {
        assert_refused(&mut tickd(arguments), 2, message);
    }
}

#[test]
fn a_closed_pipe_ends_the_command_quietly() {
    for format in ["table", "json"] {
        let (_, writer) = io::pipe().unwrap();
        let mut command = tickd(&["next", "* * * * *", "--count=10000", "-o", format]);
        let output = command.stdout(writer).output().unwrap();
        assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
    }
}
