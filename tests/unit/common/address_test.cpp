#include "common/mail/address.hpp"

#include "common/net/endpoint.hpp"
#include "common/net/network.hpp"
#include "tests/unit/support/basics.hpp"

namespace mailweir::test {
BOOST_AUTO_TEST_SUITE(addresses)

BOOST_AUTO_TEST_CASE(every_spelling_of_a_path_gives_its_mailbox) {
    for (const char* path :
         {"<Al@b.example>", "Al@b.example", "<@relay.example,@x.example:Al@b.example>", "<Name <Al@b.example>>",
          "<Al(a (nested) comment)@b.example>", "< Al @ b.example >", "<group:Al@b.example;>"})
        BOOST_TEST(mailbox_of(path) == "Al@b.example");
    BOOST_TEST(mailbox_of("<>").empty());
    BOOST_TEST(mailbox_of(R"(<"a> \" (b):"@c.example>)") == R"("a> \" (b):"@c.example)");
    BOOST_TEST(mailbox_of("<a@[IPv6:2001:db8::1]>") == "a@[IPv6:2001:db8::1]");
}

BOOST_AUTO_TEST_CASE(spellings_of_one_mailbox_are_one_key) {
    for (const char* mailbox :
         {"ALICE@Example.ORG", "alice+news@example.org", R"("alice"@example.org)", R"("al\ice+x"@example.org)",
          "alice@example.org.", "prvs=0123abcdef=alice@example.org", "prvs=alice=0123abcdef@example.org",
          "msprvs1=19700aB+c=alice@example.org", "btv1==123abc==alice+x@example.org", "ＡＬＩＣＥ@example.org"})
        BOOST_TEST(normal_address(mailbox, "+") == "alice@example.org");
}

BOOST_AUTO_TEST_CASE(different_mailboxes_stay_apart) {
    BOOST_TEST(normal_address("+alice@example.org", "+") == "+alice@example.org");
    BOOST_TEST(normal_address("a-b+c@example.org", "") == "a-b+c@example.org");
    BOOST_TEST(normal_address("a-b+c@example.org", "+-") == "a@example.org");
    BOOST_TEST(normal_address("a\xFF@example.org", "+") != normal_address("a\xFE@example.org", "+"));
}

BOOST_AUTO_TEST_CASE(an_international_domain_is_its_punycode) {
    BOOST_TEST(normal_address("Jörg@BÜCHER.example", "+") == "jörg@xn--bcher-kva.example");
    BOOST_TEST(normal_address("straße@straße.example", "+") == "strasse@xn--strae-oqa.example");
}

BOOST_AUTO_TEST_CASE(srs_keeps_the_original_sender_and_loses_its_stamps) {
    for (const char* mailbox : {"SRS0=a+Cd=2X=b.example=al@fw.example", "srs0+zzzz=3Y=b.example=al+x@fw.example"})
        BOOST_TEST(normal_address(mailbox, "+") == "srs0=b.example=al@fw.example");
    for (const char* mailbox : {"SRS1=HHH=one.example==abcd=2X=b.example=al@two.example",
                                "SRS1=GGG=one.example=+efgh=3Y=b.example=al@two.example"})
        BOOST_TEST(normal_address(mailbox, "+") == "srs1=one.example=b.example=al@two.example");
    BOOST_TEST(normal_address("srs0=short@fw.example", "+") == "srs0=short@fw.example");
}

BOOST_AUTO_TEST_CASE(networks_have_one_spelling) {
    const auto normal = [](const char* text) {
        const auto network = Network::parse(text);
        return network ? network->text() : "wrong";
    };
    BOOST_TEST(normal("::ffff:192.0.2.1") == "192.0.2.1");
    BOOST_TEST(normal("192.0.2.77/26") == "192.0.2.64/26");
    BOOST_TEST(normal("IPv6:2001:DB8:0::1") == "2001:db8::1");
    BOOST_TEST(normal("[2001:db8::1]/32") == "2001:db8::/32");
    for (const char* text : {"", "192.0.2", "192.0.2.0/33", "::/129", "192.0.2.0/", "mx.example.org"})
        BOOST_TEST(normal(text) == "wrong");
}

BOOST_AUTO_TEST_CASE(sockets_are_named_as_either_mta_names_them) {
    for (const char* text : {"inet:8895@127.0.0.1", "inet:127.0.0.1:8895", "127.0.0.1:8895"})
        BOOST_TEST(Endpoint::parse(text, "/etc").text() == "127.0.0.1:8895");
    BOOST_TEST(Endpoint::parse("inet6:25@::1", "/etc").text() == "[::1]:25");
    BOOST_TEST(Endpoint::parse("unix:run/milter", "/etc").text() == "unix:/etc/run/milter");
    for (const char* text : {"", "unix:", "inet:8895", "host:0", "host:65536", "host"})
        BOOST_TEST(!error_of([&] { Endpoint::parse(text, "/"); }).empty(), text);
}

BOOST_AUTO_TEST_SUITE_END()
}  // namespace mailweir::test
