//! What macOS must allow before a program may see or drive the desktop.

/// A permission that only the user can grant, in macOS's System Settings.
#[derive(Debug, Clone, Copy, PartialEq, Eq, derive_more::Display)]
#[non_exhaustive]
pub enum Permission {
    /// To take screenshots and read the titles of windows.
    #[display("Screen Recording")]
    ScreenRecording,
    /// To move the pointer and press keys.
    Accessibility,
}

impl Permission {
    /// Those that this system knows. Only macOS has any.
    pub const ALL: &[Self] =
        if cfg!(target_os = "macos") { &[Self::ScreenRecording, Self::Accessibility] } else { &[] };

    /// Whether this process has it. Asking shows the user nothing.
    pub fn is_granted(self) -> bool {
        #[cfg(target_os = "macos")]
        return crate::desktop::is_granted(self);
        #[cfg(not(target_os = "macos"))]
        true
    }

    /// The steps that grant it.
    pub fn guidance(self) -> String {
        let pane = match self {
            Self::ScreenRecording => "ScreenCapture",
            Self::Accessibility => "Accessibility",
        };
        format!(
            "in System Settings > Privacy & Security > {self}, turn on the app that starts lh-harness, such as Terminal, \
             and restart that app; this opens the page: \
             open 'x-apple.systempreferences:com.apple.preference.security?Privacy_{pane}'"
        )
    }
}
