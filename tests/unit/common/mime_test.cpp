#include "common/mail/mime.hpp"

#include "common/mail/message_text.hpp"
#include "tests/unit/support/basics.hpp"

namespace mailweir::test {
namespace {

std::string attachment_name(const std::string& parameters) {
    return text_of("Content-Disposition: attachment; " + parameters + "\r\n\r\n").parts.at(0).name;
}

std::string body_text(const std::string& charset, const std::string& encoding, const std::string& body) {
    const std::string headers =
        "Content-Type: text/plain; charset=" + charset + "\r\nContent-Transfer-Encoding: " + encoding;
    return text_of(headers + "\r\n\r\n" + body).text.value_or("no text");
}

}  // namespace

BOOST_AUTO_TEST_SUITE(mime)

BOOST_AUTO_TEST_CASE(a_character_may_be_split_between_words) {
    BOOST_TEST(decoded_header("=?utf-8?q?Gr=C3?=\r\n =?UTF-8?Q?=BC=C3=9Fe?=") == "Grüße");
    BOOST_TEST(decoded_header("=?utf-8?b?4g==?= =?utf-8?q?=82?==?utf-8?b?rA==?= 5") == "€ 5");
    BOOST_TEST(decoded_header("=?shift_jis?q?=93?= =?shift_jis?q?=FA?=") == "日");
}

BOOST_AUTO_TEST_CASE(each_word_keeps_its_own_charset_and_escape_sequences) {
    BOOST_TEST(decoded_header("=?iso-8859-1?q?=E9?= =?utf-8?q?=C3=A9?= =?koi8-r?q?=E9?=") == "ééИ");
    BOOST_TEST(decoded_header("=?iso-2022-jp?b?GyRCRnwbKEI=?= =?iso-2022-jp?b?GyRCS1wbKEI=?=") == "日本");
}

BOOST_AUTO_TEST_CASE(an_empty_word_is_no_text) {
    // The backslash keeps the compiler from seeing a trigraph.
    BOOST_TEST(decoded_header("=?utf-8?b?\?=").empty());
    BOOST_TEST(decoded_header("=?utf-8?q?pri?= =?iso-8859-1?q?\?= =?utf-8?q?ze?=") == "prize");
}

BOOST_AUTO_TEST_CASE(a_label_is_read_as_its_superset) {
    for (const auto& [value, shown] : {std::pair{"=?ISO-8859-1?q?=80_=93a=94?=", "€ “a”"},
                                       {"=?latin1?q?=80?=", "€"},
                                       {"=?us-ascii?q?=E9?=", "é"},
                                       {"=?iso-8859-9?q?=80=F0?=", "€ğ"},
                                       {"=?iso-8859-11?q?=80?=", "€"},
                                       {"=?gb2312?q?=E9F?=", "镕"},
                                       {"=?gbk?q?=949=FC6?=", "😀"},
                                       {"=?euc-kr?q?=8Cc?=", "똠"},
                                       {"=?ks_c_5601-1987?q?=8Cc?=", "똠"},
                                       {"=?shift_jis?q?=87@?=", "①"},
                                       {"=?iso-8859-15?q?=A4?=", "€"}})
        BOOST_TEST(decoded_header(value) == shown);
    BOOST_TEST(body_text("iso-8859-1", "quoted-printable", "=80") == "€");
    BOOST_TEST(body_text("us-ascii", "8bit", "€") == "€");
}

BOOST_AUTO_TEST_CASE(a_word_may_have_a_language_or_a_blank) {
    BOOST_TEST(decoded_header("=?utf-8*de?q?a b?=  c") == "a b c");
}

BOOST_AUTO_TEST_CASE(what_is_no_word_stays) {
    for (const char* value : {"=?", "=?utf-8", "=?utf-8?q", "=?utf-8?q?a", "=?utf-8?q?a?", "=?utf-8?x?QQ?=", "a =? b"})
        BOOST_TEST(decoded_header(value) == value);
}

BOOST_AUTO_TEST_CASE(base64_needs_no_padding_and_may_have_lines) {
    BOOST_TEST(from_base64("").empty());
    BOOST_TEST(from_base64("Q").empty());
    BOOST_TEST(from_base64("QQ") == "A");
    BOOST_TEST(from_base64("QUI=") == "AB");
    BOOST_TEST(from_base64("AP8A") == std::string("\0\xFF\0", 3));
    BOOST_TEST(body_text("utf-8", "base64", "QU\r\nJDRA==\r\n-- \r\na list's footer") == "ABCD");
}

BOOST_AUTO_TEST_CASE(a_file_name_may_have_a_charset_and_sections) {
    BOOST_TEST(attachment_name("filename*=UTF-8''%E2%82%AC%20a.pdf") == "€ a.pdf");
    BOOST_TEST(attachment_name("filename=\"e.pdf\"; FileName*=iso-8859-1'fr'%E9.exe") == "é.exe");
    BOOST_TEST(attachment_name("filename*1*=%82%AC;\r\n filename*0*=utf-8''%E2; filename*2=\" 100%25.pdf\"") ==
               "€ 100%25.pdf");
    BOOST_TEST(attachment_name("filename*0=a; filename*2=c") == "a");
    BOOST_TEST(attachment_name("filename*=; filename=\"=?utf-8?q?=C3=A9?=;.pdf\"") == "é;.pdf");
    BOOST_TEST(attachment_name("filename*=utf-8''a%1B%00b") == R"(a\x1B\x00b)");
}

BOOST_AUTO_TEST_CASE(html_is_shown_as_its_words_with_the_targets_of_its_links) {
    const MessageText shown = text_of(
        "Content-Type: text/html; charset=iso-8859-1\r\n\r\n<style>p {}</style>"
        "<script>unseen()</script><p>Gr\xfc\xdf"
        "e &amp;\r\n  thanks<p><a href='http://evil.example/'>Your <b>bank</b></a>");
    BOOST_TEST(shown.is_from_html);
    const std::string words = shown.text.value_or("");
    for (const std::string_view wanted : {"Grüße & thanks\n", "Your bank", "http://evil.example/"})
        BOOST_TEST(words.find(wanted) != std::string::npos, words);
    for (const std::string_view unwanted : {"nseen", "p {}", "<b>"})
        BOOST_TEST(words.find(unwanted) == std::string::npos, words);
}

BOOST_AUTO_TEST_CASE(words_are_found_behind_an_empty_part_an_image_and_an_enclosure) {
    const auto words_in = [](std::string_view kind, const std::vector<std::string>& parts) {
        std::string message = "Content-Type: multipart/" + std::string(kind) + "; boundary=b\r\n\r\n";
        for (const std::string& part : parts) message += "--b\r\nContent-Type: " + part + "\r\n";
        std::string words = text_of(message + "--b--\r\n").text.value_or("");
        std::erase_if(words, [](char letter) { return letter < 'A' || letter > 'Z'; });
        return words;
    };
    BOOST_TEST(words_in("alternative", {"text/plain\r\n\r\n ", "text/html\r\n\r\n<i>RICH</i>"}) == "RICH");
    BOOST_TEST(words_in("alternative", {"text/plain\r\n\r\nPLAIN", "text/html\r\n\r\nRICH"}) == "PLAIN");
    BOOST_TEST(words_in("mixed", {"text/plain\r\n\r\nONE", "image/png\r\n\r\nPNG", "text/plain\r\n\r\nTWO"}) ==
               "ONETWO");
    const std::string forwarded =
        words_in("mixed", {"text/plain\r\n\r\nLOOK", "message/rfc822\r\n\r\nContent-Type: text/html\r\n\r\n<p>INNER"});
    BOOST_TEST((forwarded.starts_with("LOOK") && forwarded.ends_with("INNER")), forwarded);
}

BOOST_AUTO_TEST_CASE(html_that_is_nested_without_end_is_cut) {
    std::string html;
    for (int depth = 0; depth < 200'000; ++depth) html += "<div>x";
    BOOST_TEST(text_of("Content-Type: text/html\r\n\r\n" + html).is_cut);
}

BOOST_AUTO_TEST_SUITE_END()
}  // namespace mailweir::test
