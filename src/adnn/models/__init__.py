"""The networks and neurons. A variant is data; `wiring` turns it into kernel input."""
