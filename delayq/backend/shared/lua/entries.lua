-- Entries, and the changes by which sidecars follow them.
local HOUR = 3600e6

-- Returns the ID, the version and the record, or only the ID if there is no entry.
local function row_of(id, value)
    return value and {id, (struct.unpack('<d', value)), value:sub(9)} or {id}
end

local function stored(id) return row_of(id, call('HGET', 'entries', id)) end

local function store(id, record)
    local version = note_change(ENTRY, id)
    call('HSET', 'entries', id, struct.pack('<d', version) .. record)
    return version
end

-- A batch ends at a number of bytes, so that no step keeps Redis for long.
local MAX_BYTES = 2 ^ 18

function operations.read()
    local rows, bytes = {}, 0
    for _, id in ipairs(args.ids) do
        if not (args.skips_leased and is_leased(id)) then
            rows[#rows + 1] = stored(id)
            bytes = bytes + #(rows[#rows][3] or '')
        end
        if bytes > MAX_BYTES then break end
    end
    return rows
end

-- Returns the new version, 0 for a conflict, or 1 for what is entered twice or after it is gone, which is ignored.
function operations.put()
    local version = stored(args.id)[2] or 0
    if args.version == 0 and (version > 0 or call('ZSCORE', 'gone', args.id)) then return 1 end
    return args.version == version and store(args.id, args.record) or 0
end

-- A sweep may still have its name. If a sweep found it, the node that stored it may still have its own copy, too.
function operations.remove()
    local id = args.id
    if args.for_good then call('ZADD', 'gone', math.max(now + HOUR, tonumber(call('ZSCORE', 'found', id)) or 0), id) end
    call('ZREM', 'found', id)
    call('HDEL', 'entries', id)
    return note_own_change(ENTRY, id)
end

function operations.reopen() call('ZREM', 'gone', args.id) end

-- For each ID: "known", "gone" or "missing".
function operations.look_up()
    local answers = {}
    for i, id in ipairs(args.ids) do
        answers[i] = call('HGET', 'entries', id) and 'known' or call('ZSCORE', 'gone', id) and 'gone' or 'missing'
        if args.sweeping and answers[i] == 'missing' then call('ZADD', 'found', now + 7 * 24 * HOUR, id) end
    end
    return answers
end

-- Returns the next cursor, and the rows.
function operations.scan()
    local page, rows = call('HSCAN', 'entries', args.cursor, 'COUNT', 200), {}
    for i = 1, #page[2], 2 do rows[#rows + 1] = row_of(page[2][i], page[2][i + 1]) end
    return {page[1], rows}
end

operations.new_stamp = wake_all

-- Returns the stamp that it has read up to; for each change the entry's row as it is now, or the news; and whether that
-- is all. Returns nothing if the given stamp is no longer among the changes.
local function changes_after(stamp)
    local members, changes, bytes = call('ZRANGEBYSCORE', 'changes', stamp, '+inf', 'LIMIT', 0, 500), {}, 0
    if not members[1] or struct.unpack('<d', members[1]) ~= stamp then return {} end
    for i = 2, #members do
        local kind, text = members[i]:sub(9, 9), members[i]:sub(10)
        stamp = struct.unpack('<d', members[i])
        if kind ~= NOTHING then changes[#changes + 1] = kind == ENTRY and stored(text) or text end
        bytes = bytes + (kind == ENTRY and #(changes[#changes][3] or '') or #text)
        if bytes > MAX_BYTES then break end
    end
    return {stamp, changes, #members < 500 and bytes <= MAX_BYTES and 1 or 0}
end

-- A sidecar that has fallen further behind reads all entries again. The last change before the cut is kept, since it is
-- where a sidecar stands that has had nothing to read.
local function forget_old_changes()
    local last_old = call('ZREVRANGEBYSCORE', 'changes', now - 60e6, 0, 'WITHSCORES', 'LIMIT', 0, 1)[2]
    if last_old then call('ZREMRANGEBYSCORE', 'changes', 0, '(' .. last_old) end
    call('ZREMRANGEBYRANK', 'changes', 0, -100001)
end

