#include "delayq/backend/shared/compression.hpp"

#define ZLIB_CONST
#include <zlib.h>

#include <memory>

#include "common/base/failure.hpp"

namespace mailweir {
namespace {

using namespace std::string_view_literals;

// Some common words, and then a usual entry without its own values.
constexpr std::string_view record_dictionary =
    "recipient_domain:provider:sender:rfc822;8BITMIME\245fixed\247delayed\246manual\246frozen\250retrying\217\250at"
    "tempts\220\250decision\204\244done\220\246failed\220\244held\220\250revision\000\250envelope\336\000\021\247ar"
    "rived\317\000\006\253client_name\240\253client_port\240\252client_ptr\240\251eight_bit\302\244held\220\244helo"
    "\240\242id\260\251is_notice\302\247message\215\243asn\240\246client\240\247country\240\247headers\200\257lacks"
    "_providers\302\255listener_name\240\255listener_port\240\245local\302\251providers\200\252recipients\221\240"
    "\246sender\240\244size\315\244user\240\250mta_name\240\247options\206\244body\240\245envid\240\252requiretls"
    "\302\243ret\240\250smtputf8\302\244verp\300\244paid\220\250queue_id\240\261recipient_options\221\202\246notify"
    "\240\245orcpt\240\247subject\240\246way_in\203\254hides_client\302\250received\331from  ([])\015\012\011by  (P"
    "ostfix) with ESMTPSA id \015\012\011for <>;  +0000\247service\252submission\244file\331\260has_blind_copies"
    "\302\255held_at_first\221\000\245level\246normal\250lifetime\300\252ordered_by\245user:\245parts\221\202\252re"
    "cipients\221\000\250standing\217\253aging_since\000\250attempts\000\253by_operator\302\243due\000\245holds\221"
    "\215\254awaits_hours\302\253by_override\302\250distinct\240\250doubtful\302\256for_unreserved\302\243key\245us"
    "er:\244kind\245paced\245relay\240\252reserve_of\240\244rule\240\247stalled\302\244wait\000\244whom\300\247limi"
    "ted\303\245lived\000\244note\240\251overruled\200\245phase\247in_lane\251returning\302\252stopped_at\300\250st"
    "randed\302\253unmet_rules\220\252was_frozen\302\250priority\240\247reasons\220\250reserved\220\244tags\220\245"
    "track\000"sv;

// A negative number leaves out zlib's header and checksum. A small window and hash table are quick to set up.
constexpr int window_bits = -13;
constexpr int memory_level = 5;

// NOLINTBEGIN(cppcoreguidelines-pro-type-reinterpret-cast): zlib takes its bytes as unsigned
const Bytef* zlib_bytes(std::string_view text) {
    return reinterpret_cast<const Bytef*>(
        text.data());  // NOLINT(bugprone-suspicious-stringview-data-usage): see callers
}

// Has the step, which is deflate() or inflate(), turn all the input into output.
std::string run_stream(z_stream& stream, int (*step)(z_streamp, int), std::string_view input) {
    stream.next_in = zlib_bytes(input);
    stream.avail_in = static_cast<uInt>(input.size());
    std::string output;
    int result = Z_BUF_ERROR;
    while ((result == Z_BUF_ERROR || result == Z_OK) && stream.total_out == output.size()) {
        output.resize(2 * output.size() + 2048);
        stream.next_out = reinterpret_cast<Bytef*>(&output[stream.total_out]);
        stream.avail_out = static_cast<uInt>(output.size() - stream.total_out);
        result = step(&stream, Z_FINISH);
    }
    if (result != Z_STREAM_END) throw BadValue("a record of the shared schedule is damaged");
    output.resize(stream.total_out);
    return output;
}
// NOLINTEND(cppcoreguidelines-pro-type-reinterpret-cast)

}  // namespace

std::string compressed_record(std::string_view record) {
    z_stream stream{};
    if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, window_bits, memory_level, Z_DEFAULT_STRATEGY) != Z_OK)
        throw std::bad_alloc();
    const std::unique_ptr<z_stream, int (*)(z_streamp)> ender(&stream, deflateEnd);
    deflateSetDictionary(&stream, zlib_bytes(record_dictionary), record_dictionary.size());
    return run_stream(stream, deflate, record);
}

std::string expanded_record(std::string_view compressed) {
    z_stream stream{};
    if (inflateInit2(&stream, window_bits) != Z_OK) throw std::bad_alloc();
    const std::unique_ptr<z_stream, int (*)(z_streamp)> ender(&stream, inflateEnd);
    inflateSetDictionary(&stream, zlib_bytes(record_dictionary), record_dictionary.size());
    return run_stream(stream, inflate, compressed);
}

}  // namespace mailweir
