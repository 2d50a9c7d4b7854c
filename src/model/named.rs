//! Declares enums whose values a log states by name.

macro_rules! named {
    ($(#[$doc:meta])* $name:ident { $($variant:ident = $text:literal),* $(,)? } $(or $other:ident = $other_text:literal)?) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub(crate) enum $name { $($variant,)* $($other)? }

        impl $name {
            pub(crate) const ALL: &[Self] = &[$(Self::$variant),*];

            pub(crate) const fn name(self) -> &'static str {
                match self { $(Self::$variant => $text,)* $(Self::$other => $other_text)? }
            }

            #[inline]
            pub(crate) fn from_exact_name(name: &str) -> Option<Self> {
                match name {
                    $($text => Some(Self::$variant),)*
                    _ => None,
                }
            }

            /// Ignores letter case and surrounding space.
            pub(crate) fn from_name(name: &str) -> Option<Self> {
                let loosely = || Self::ALL.iter().copied().find(|known| known.name().eq_ignore_ascii_case(name.trim()));
                Self::from_exact_name(name).or_else(loosely)
            }
        }
    };
}

pub(super) use named;
