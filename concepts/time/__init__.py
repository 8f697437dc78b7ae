"""When photos were taken, and what follows from that: bursts and seasons."""
