# Prints a manual page's frame, with the file `page` from docs/ in place of the line @PAGE@.
# Tables become definition lists, because their long cells do not fit 80 columns.

function trim(text) {
    gsub(/^ +| +$/, "", text)
    return text
}

function split_row(row, cells,    count, i) {
    gsub(/\\\|/, "\001", row)
    gsub(/^\||\| *$/, "", row)
    count = split(row, cells, "|")
    for (i = 1; i <= count; i++) {
        gsub(/\001/, "|", cells[i])
        cells[i] = trim(cells[i])
    }
    return count
}

# The first cell is the term and the last its meaning. Those between follow the term, under their headings.
function print_row(row,    cells, count, term, i) {
    count = split_row(row, cells)
    term = cells[1]
    if (headings[1] ~ /^`\[/) term = headings[1] " " term
    for (i = 2; i < count; i++)
        if (cells[i] == "required") term = term " (required)"
        else if (cells[i] != "") term = term " (" tolower(headings[i]) ": " cells[i] ")"
    printf "%s\n: %s\n\n", term, cells[count]
}

# A terminal cannot follow a link, so it gets the text, and the name of the file if that is another one.
function without_links(line,    done, link, text, file) {
    while (match(line, /\[[^][]+\]\([^)]+\)/)) {
        done = done substr(line, 1, RSTART - 1)
        link = substr(line, RSTART + 1, RLENGTH - 2)
        line = substr(line, RSTART + RLENGTH)
        text = file = link
        sub(/\]\(.*/, "", text)
        sub(/.*\]\(/, "", file)
        sub(/#.*/, "", file)
        done = done text (file ~ /\.md$/ ? " (*" file "*)" : "")
    }
    return done line
}

function print_page(    line, status, fenced, row) {
    while ((status = getline line < page) > 0) {
        if (line ~ /^```/) fenced = !fenced
        if (!fenced) line = without_links(line)
        row = !fenced && line ~ /^\|/ ? row + 1 : 0
        if (fenced) print line
        else if (line ~ /^<!--/) continue
        else if (row == 1) split_row(line, headings)
        else if (row > 2) print_row(line)
        else if (line ~ /^# /) print "# DESCRIPTION"
        else if (line ~ /^## /) print (line ~ /\[/ ? substr(line, 2) : toupper(substr(line, 2)))
        else if (line ~ /^###/) print substr(line, 2)
        else if (row == 0) print line
    }
    if (status < 0) {
        print "cannot read " page > "/dev/stderr"
        exit 1
    }
}

$0 == "@PAGE@" { print_page(); next }
{ print }
