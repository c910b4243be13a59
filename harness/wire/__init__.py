"""What models send and receive: one file per provider format and text protocol."""
