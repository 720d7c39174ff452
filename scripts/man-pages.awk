# Writes section 3 manual pages from the /** */ comments of the public headers.
#
#   awk -v out=DIRECTORY -v version=VERSION -v date=DATE -f man-pages.awk HEADER...
#
# Each documented function and type gets a page. So does each header, with its opening comment, its
# macros and an index: crew(3) for crew.h, crew-bulk(3) for bulk.h. A paragraph that starts with
# "Returns" becomes RETURN VALUE. A public function with no comment is an error.

# ---- Reading ----

function fail(problem) {
    print FILENAME ":" FNR ": " problem | "cat >&2"
    failed = 1
    exit 1
}

function next_line() {
    if ((getline) <= 0)
        fail("the file ends inside a comment or a declaration")
}

# The comment that starts on this line, with one paragraph on each line of the result.
function read_comment(    text, last) {
    for (;;) {
        last = sub(/ *\*\/$/, "")
        sub(/^(\/\*\*| \*) */, "")
        text = text (text == "" || text ~ /\n$/ || $0 == "" ? "" : " ") $0
        if (last)
            return text
        if ($0 == "")
            text = text "\n"
        next_line()
    }
}

# The lines from this one to the first that matches last.
function read_until(last,    text) {
    for (text = $0; $0 !~ last; text = text "\n" $0)
        next_line()
    return text
}

# The prototype that starts on this line, as a caller would write it.
function read_prototype(    text, prefix, indent) {
    match($0, /^(CREW_API|static inline) /)
    prefix = RLENGTH
    text = substr(read_until("\\);?$"), prefix + 1)
    indent = sprintf("%" prefix "s", "")
    gsub("\n" indent, "\n", text)
    sub(/;?$/, ";", text)
    return text
}

function declared_name(declaration) {
    if (declaration ~ /^typedef (struct|enum|union) /)
        match(declaration, /crew_[a-z0-9_]+/)
    else
        match(declaration, /crew_[a-z0-9_]+(\(|;)/)
    declaration = substr(declaration, RSTART, RLENGTH)
    sub(/[(;]$/, "", declaration)
    return declaration
}

function add_page(name, declaration) {
    pages[++page_count] = name
    comment_of[name] = comment
    declaration_of[name] = declaration
    header_of[name] = header
    overview_of[name] = overview
    comment = ""
}

FNR == 1 {
    header = FILENAME
    sub(/.*\//, "", header)
    overview = header == "crew.h" ? "crew" : "crew-" substr(header, 1, length(header) - 2)
    if ($0 !~ /^\/\*\* /)
        fail("a public header starts with a /** */ comment")
    comment = read_comment()
    add_page(overview, "")
    next
}

/^\/\*\* / {
    comment = read_comment()
    next
}

/^#define CREW_[A-Z_]+[ (]/ && $2 != "CREW_API" {
    match($0, /CREW_[A-Z_]+/)
    name = substr($0, RSTART, RLENGTH)
    macro[name] = read_until("[^\\\\]$")
    gsub(/ +\\\n/, " \\\n", macro[name])
    if (comment != "")
        macro[name] = "/* " comment " */\n" macro[name]
    macros_of[overview] = macros_of[overview] macro[name] "\n"
    comment = ""
    next
}

/^(CREW_API|static inline) / {
    declaration = read_prototype()
    name = declared_name(declaration)
    if (comment != "")
        add_page(name, declaration)
    else if (name !~ /_sized$/)
        fail(name " has no /** */ comment")
    next
}

/^typedef / {
    declaration = read_until(/\{$/ ? "^}" : ";$")
    if (comment == "")
        fail(declared_name(declaration) " has no /** */ comment")
    add_page(declared_name(declaration), declaration)
}

# ---- Writing ----

function emit(line) {
    print line > file
}

function escape(text,    piece, count, i) {
    count = split(text, piece, /\\/)
    text = piece[1]
    for (i = 2; i <= count; i++)
        text = text "\\e" piece[i]
    gsub(/-/, "\\-", text)
    return text ~ /^[.']/ ? "\\&" text : text
}

function emit_code(text,    line, count, i) {
    emit(".nf")
    count = split(text, line, "\n")
    for (i = 1; i <= count; i++)
        emit(escape(line[i]))
    emit(".fi")
}

function emit_prose(text) {
    text = escape(text)
    gsub(/(crew|CREW)_[A-Za-z0-9_]+/, "\\fB&\\fP", text)
    emit(text)
}

# The first sentence of a page's comment, without its full stop.
function summary(name,    text) {
    text = comment_of[name]
    sub(/\.( |\n|$).*/, "", text)
    sub("^" name ": ", "", text)
    return escape(text)
}

function emit_comment(name,    paragraph, count, i) {
    emit(".SH DESCRIPTION")
    count = split(comment_of[name], paragraph, "\n")
    for (i = 1; i <= count; i++) {
        if (i > 1)
            emit(paragraph[i] ~ /^Returns / ? ".SH RETURN VALUE" : ".PP")
        if (sub(/^Returns CREW_/, "CREW_", paragraph[i]))
            paragraph[i] = "CREW_OK on success. Otherwise " paragraph[i]
        emit_prose(paragraph[i])
    }
}

# A type that a table macro generates is shown with that table.
function emit_declaration(name,    table) {
    emit(".PP")
    if (match(declaration_of[name], /\n +CREW_[A-Z_]+\(/)) {
        table = substr(declaration_of[name], RSTART, RLENGTH)
        gsub(/[^A-Z_]/, "", table)
        emit_code(macro[table] "\n")
    }
    emit_code(declaration_of[name])
}

function emit_index(name,    i) {
    if (name in macros_of) {
        emit(".SH MACROS")
        emit_code(macros_of[name])
    }
    emit(".SH FUNCTIONS AND TYPES")
    for (i = 1; i <= page_count; i++)
        if (overview_of[pages[i]] == name && pages[i] != name)
            emit(".TP\n.BR " pages[i] " (3)\n" summary(pages[i]) ".")
}

function emit_shared_rules(overview) {
    emit(".SH NOTES\nThe rules and statuses that calls have in common are in")
    if (overview != "crew")
        emit(".BR " escape(overview) " (3)\nand")
    emit(".BR crew (3).")
}

# A page refers to crew(3), to its header's page and to whatever it mentions. crew(3) refers to
# every header's page.
function refers_to(name, other,    text) {
    if (name == "crew")
        return other == overview_of[other]
    text = " " declaration_of[name] " " comment_of[name] " "
    return other == "crew" || other == overview_of[name] || text ~ "[^a-z_]" other "[^a-z_]"
}

function emit_references(name,    i, other, list) {
    for (i = 1; i <= page_count; i++)
        if ((other = pages[i]) != name && refers_to(name, other))
            list = list (list == "" ? "" : ",\n") ".BR " escape(other) " (3)"
    emit(".SH SEE ALSO\n" list)
}

function write_page(name) {
    file = out "/" name ".3"
    emit(".TH " escape(name) " 3 " date " \"crew " version "\" \"crew manual\"\n.nh\n.ad l")
    emit(".SH NAME\n" escape(name) " \\- " summary(name))
    emit(".SH SYNOPSIS\n.B #include <crew/" header_of[name] ">")
    if (name != overview_of[name])
        emit_declaration(name)
    emit_comment(name)
    if (name == overview_of[name])
        emit_index(name)
    else if (declaration_of[name] !~ /^typedef /)
        emit_shared_rules(overview_of[name])
    emit_references(name)
    close(file)
}

END {
    for (page = 1; !failed && page <= page_count; page++)
        write_page(pages[page])
}
