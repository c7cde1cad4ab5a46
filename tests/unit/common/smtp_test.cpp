#include "common/smtp/commands.hpp"
#include "common/smtp/data_encoder.hpp"
#include "tests/unit/support/basics.hpp"

namespace mailweir::test {
BOOST_AUTO_TEST_SUITE(smtp)

// A byte at a time, so that every place is the end of a piece.
std::string encoded(std::string_view content) {
    DataEncoder encoder;
    std::string out;
    for (const char c : content) encoder.encode({&c, 1}, out);
    encoder.finish(out);
    return out;
}

Extensions offering(Texts lines) {
    lines.insert(lines.begin(), "relay.example");
    return Extensions::of({250, std::move(lines)});
}

BOOST_AUTO_TEST_CASE(nothing_in_a_message_ends_the_data) {
    BOOST_TEST(encoded(".\r\nQUIT\r\n..a\r\n") == "..\r\nQUIT\r\n...a\r\n.\r\n");
    BOOST_TEST(encoded("a\n.\nb") == "a\r\n..\r\nb\r\n.\r\n");
    BOOST_TEST(encoded("a\r.\rb\r.\r\n") == "a\r..\rb\r..\r\n.\r\n");
    BOOST_TEST(encoded("a\r.b\r\n") == "a\r.b\r\n.\r\n");
    BOOST_TEST(encoded("") == ".\r\n");
}

BOOST_AUTO_TEST_CASE(replies_are_read_however_they_are_cut) {
    ReplyParser parser;
    Texts replies;
    for (const char c : std::string_view("550-5.1.1 no\r\n550 5.1.1 \x1b such\n250\r\n451 1.2.3 odd\r\n")) {
        parser.feed({&c, 1});
        if (const auto reply = parser.next()) replies.push_back(reply->status() + '|' + reply->text());
    }
    BOOST_TEST(spaced(replies) == R"(5.1.1|550 5.1.1 no 5.1.1 \x1B such 2.0.0|250 4.0.0|451 1.2.3 odd)");
}

BOOST_AUTO_TEST_CASE(nonsense_and_endless_replies_are_errors) {
    std::string endless;
    while (endless.size() <= ReplyParser::max_reply_size) endless += "250-more\r\n";
    for (const std::string& input :
         Texts{"HTTP/1.1 400\r\n", "\r\n", "25\r\n", "2500 ok\r\n", "999 x\r\n", endless, std::string(70000, '2')}) {
        ReplyParser parser;
        parser.feed(input);
        BOOST_CHECK_THROW(parser.next(), StreamError);
    }
}

BOOST_AUTO_TEST_CASE(arguments_are_passed_on_only_where_they_are_offered) {
    const Outgoing outgoing{.sender = "a@b.example",
                            .options = {"8BITMIME", "HDRS", "id+2B1", true},
                            .recipients = {{"c@d.example", {"SUCCESS,FAILURE", "rfc822;c@d.example"}}}};
    const Extensions all = offering({"8bitmime", "SMTPUTF8", "DSN"});
    BOOST_TEST(mail_command(outgoing, all) == "MAIL FROM:<a@b.example> BODY=8BITMIME SMTPUTF8 RET=HDRS ENVID=id+2B1");
    BOOST_TEST(rcpt_command(outgoing.recipients[0], all) ==
               "RCPT TO:<c@d.example> NOTIFY=SUCCESS,FAILURE ORCPT=rfc822;c@d.example");
    BOOST_TEST(mail_command(outgoing, {}) == "MAIL FROM:<a@b.example>");
    BOOST_TEST(rcpt_command(outgoing.recipients[0], {}) == "RCPT TO:<c@d.example>");
}

BOOST_AUTO_TEST_CASE(an_extension_is_missing_only_if_the_message_really_needs_it) {
    Outgoing outgoing{.sender = "a@b.example", .options = {.body = "8bitmime", .smtputf8 = true}};
    BOOST_TEST(missing_extension(outgoing, {}).empty());
    outgoing.eight_bit = true;
    BOOST_TEST(missing_extension(outgoing, {}) == "8BITMIME");
    outgoing.sender = "jörg@b.example";
    BOOST_TEST(missing_extension(outgoing, offering({"8BITMIME"})) == "SMTPUTF8");
}

BOOST_AUTO_TEST_CASE(requiretls_is_passed_on_and_never_dropped) {
    const Outgoing outgoing{.sender = "a@b.example", .options = {.requiretls = true}};
    BOOST_TEST(mail_command(outgoing, offering({"REQUIRETLS"})) == "MAIL FROM:<a@b.example> REQUIRETLS");
    BOOST_TEST(missing_extension(outgoing, offering({"REQUIRETLS"})).empty());
    BOOST_TEST(missing_extension(outgoing, {}) == "REQUIRETLS");
}

BOOST_AUTO_TEST_CASE(a_senders_text_cannot_add_a_command_or_an_argument) {
    for (const char* mailbox : {"a\r\nRSET@b", "a>@b", "a b@c", "\"a@b", "a@b\\"})
        BOOST_TEST(!is_sendable(mailbox), mailbox);
    BOOST_TEST(is_sendable(R"("a> \" b"@c)"));
    BOOST_TEST(rcpt_command({"a@b", {"NEVER\r\nQUIT", "x Y=1"}}, offering({"DSN"})) == "RCPT TO:<a@b>");
    BOOST_TEST(ehlo_command("x\r\nQUIT", "mx.example") == "EHLO mx.example");
    BOOST_TEST(spaced(xclient_commands({"2001:db8::1", "bad name", "", "", "a ADDR=1+\r\n"},
                                       offering({"XCLIENT NAME ADDR LOGIN PORT"}))) ==
               "XCLIENT NAME=[UNAVAILABLE] ADDR=IPV6:2001:db8::1 PORT=[UNAVAILABLE] LOGIN=a+20ADDR+3D1+2B+0D+0A");
}

BOOST_AUTO_TEST_CASE(xclient_keeps_within_the_limits_on_a_value_and_on_a_command) {
    const auto login_for = [](const std::string& login) {
        return xclient_commands({.login = login}, offering({"XCLIENT LOGIN"})).at(0).substr(14);
    };
    const std::string start(250, 'a');
    BOOST_TEST(login_for(start + "bc+") == start + "bc+2B");
    BOOST_TEST(login_for(start + "bcd+") == start + "bcd");
    BOOST_TEST(login_for(start + "é") == start);

    const std::string label(62, 'n');
    const std::string name = label + '.' + label + '.' + label + '.' + label;
    const Texts commands = xclient_commands({.name = name, .port = "25", .login = start},
                                            offering({"XCLIENT NAME REVERSE_NAME ADDR PORT LOGIN"}));
    BOOST_TEST(commands == Texts({"XCLIENT NAME=" + name, "XCLIENT REVERSE_NAME=" + name,
                                  "XCLIENT ADDR=127.0.0.1 PORT=25 LOGIN=" + start}));
    BOOST_TEST(xclient_commands({}, {}).empty());
}

BOOST_AUTO_TEST_SUITE_END()
}  // namespace mailweir::test
