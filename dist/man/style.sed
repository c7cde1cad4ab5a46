# Fits lowdown's roff to a terminal, where a fixed-width font would not set code apart.
s/\\fC/\\fB/g

# Keys and options must be fit to copy: real hyphens, and none added.
/^\./!s/-/\\-/g
/^\.TH/a\
.nh\
.ad l
