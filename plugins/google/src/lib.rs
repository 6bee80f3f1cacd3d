//! Countersign provider for Google Drive, Gmail and Calendar.
