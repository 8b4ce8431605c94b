//! The shape that the errors of a port's library share.

/// Defines an opaque error with a kind, a message and a hint, which converts to a [`PortError`](crate::PortError).
///
/// The type belongs to the crate that calls this, which can then give it constructors.
///
/// ```
/// lh_core::library_error! {
///     /// Why the queue cannot be used.
///     pub struct Error(std::io::ErrorKind);
///     pub fn with_hint;
/// }
///
/// let error = Error::new(std::io::ErrorKind::NotFound, "there is no queue").with_hint("create it");
/// assert_eq!(lh_core::PortError::from(error).hint(), Some("create it"));
/// ```
#[macro_export]
macro_rules! library_error {
    ($(#[$docs:meta])* pub struct $error:ident($kind:ty); $hinting:vis fn with_hint;) => {
        $(#[$docs])*
        #[derive(Debug, Clone)]
        pub struct $error {
            kind: $kind,
            message: String,
            hint: Option<String>,
        }

        impl $error {
            pub(crate) fn new(kind: $kind, message: impl std::fmt::Display) -> Self {
                Self { kind, message: message.to_string(), hint: None }
            }

            /// Adds what the user can do about it.
            #[must_use]
            $hinting fn with_hint(self, hint: impl Into<String>) -> Self {
                Self { hint: Some(hint.into()), ..self }
            }

            /// What kind of failure this is.
            pub fn kind(&self) -> $kind {
                self.kind
            }

            /// What the user can do about it.
            pub fn hint(&self) -> Option<&str> {
                self.hint.as_deref()
            }
        }

        impl std::fmt::Display for $error {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str(&self.message)
            }
        }

        impl std::error::Error for $error {}

        impl From<$error> for $crate::PortError {
            fn from(error: $error) -> Self {
                let hint = error.hint.clone();
                hint.into_iter().fold(Self::from_source(error), Self::with_hint)
            }
        }
    };
}
