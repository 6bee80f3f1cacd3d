//! Where a provider may send requests.
