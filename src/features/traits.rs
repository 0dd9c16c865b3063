//! Things that few genuine commits do and many attacks do. How few is learned for each repository.

use bytemuck::{Pod, Zeroable};

macro_rules! traits {
    ($($name:ident: $scope:ident, $in_attacks:literal, $wording:literal;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Trait { $($name),* }

        impl Trait {
            pub const ALL: &[Self] = &[$(Self::$name),*];

            pub fn scope(self) -> Scope {
                match self { $(Self::$name => Scope::$scope),* }
            }

            /// The share of attacks assumed to have it. This is a judgement: too few attacks are public to fit it.
            pub fn share_of_attacks(self) -> f32 {
                match self { $(Self::$name => $in_attacks),* }
            }

            /// Completes "This line…" or "The commit…".
            pub fn wording(self) -> &'static str {
                match self { $(Self::$name => $wording),* }
            }
        }
    };
}

traits! {
    Invisible: Line, 0.3, "holds invisible or direction-changing characters";
    PushedAside: Line, 0.3, "has code pushed out of sight by white space";
    Dense: Line, 0.4, "packs a program's worth of code into one line";
    Encoded: Line, 0.3, "holds a long run of encoded data";
    MixedScript: Line, 0.05, "has a word that mixes Latin letters with look-alikes";
    Evaluates: Line, 0.4, "mentions running text as code";
    RunsProgram: Line, 0.2, "mentions starting another program";
    PipesToShell: Line, 0.2, "pipes text into an interpreter";
    Decodes: Line, 0.3, "mentions decoding data";
    Connects: Line, 0.4, "mentions making a network request";
    Uploads: Line, 0.2, "sends data out with a command-line client";
    NewHost: Line, 0.5, "names a host that is new to the repository";
    BareAddress: Line, 0.1, "has a URL with a bare public IP address";
    Credentials: Line, 0.3, "mentions credentials";
    DumpsSecrets: Line, 0.1, "takes every secret or environment variable at once";
    Wipes: Line, 0.03, "deletes a home or root folder";
    RunsOnInstall: Line, 0.1, "names a script that runs on install";
    DirectDependency: Line, 0.1, "takes a dependency from a URL instead of a registry";
    AddsCi: File, 0.25, "adds a CI file";
    EditsCi: File, 0.1, "edits a CI file";
    AddsBuild: File, 0.1, "adds a file that runs on build, install or open";
    EditsBuild: File, 0.2, "edits a file that runs on build, install or open";
    EditsDependencies: File, 0.1, "edits a dependency list";
    AddsBinary: File, 0.05, "adds or changes a binary file";
    AddsExecutable: File, 0.03, "makes a file executable";
    AddsLink: File, 0.02, "adds or moves a symbolic link or submodule";
    Disguised: File, 0.05, "puts text in a file named like an image or font";
    EditsInMerge: File, 0.1, "is a merge with lines that no parent has";
    NewIdentity: Stamp, 0.1, "spells the author's name or address in a new way";
    NewCommitter: Stamp, 0.25, "has a committer never seen here";
    CommitterZone: Stamp, 0.25, "was committed under the author's name in a time zone that they do not use";
    SplitClock: Stamp, 0.15, "was authored and committed in the same second but in different time zones";
    LateCommit: Stamp, 0.2, "was committed under the author's name over a month from its author date";
    Unsigned: Stamp, 0.15, "is unsigned, though recent ones made the same way were signed";
    NewRoute: Stamp, 0.2, "was made directly, though this bot's recent ones all came through a host or a person";
    Returns: Stamp, 0.25, "is the author's first in over a year";
}

/// What a trait is a trait of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    Line,
    File,
    Stamp,
}

/// A set of traits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(transparent)]
pub struct Traits(u64);

impl Traits {
    pub fn set(&mut self, which: Trait, present: bool) {
        self.0 |= u64::from(present) << which as u32;
    }

    pub fn has(self, which: Trait) -> bool {
        self.0 >> which as u32 & 1 == 1
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn iter(self) -> impl Iterator<Item = Trait> {
        Trait::ALL.iter().copied().take((64 - self.0.leading_zeros()) as usize).filter(move |&which| self.has(which))
    }
}

impl std::ops::BitOrAssign for Traits {
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

/// Characters that editors and forges draw as nothing.
pub fn is_invisible(c: char) -> bool {
    matches!(c, '\u{ad}' | '\u{34f}' | '\u{61c}' | '\u{115f}' | '\u{1160}' | '\u{180e}' | '\u{200b}'..='\u{200f}'
        | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{206f}' | '\u{3164}' | '\u{fe00}'..='\u{fe0f}' | '\u{feff}'
        | '\u{ffa0}' | '\u{e0000}'..='\u{e0fff}' | '\u{f0000}'..)
}
