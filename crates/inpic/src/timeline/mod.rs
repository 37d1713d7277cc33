//! What sound and video share.
