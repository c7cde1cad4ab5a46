#include "tests/unit/support/limiter_fixture.hpp"

namespace mailweir::test {
BOOST_AUTO_TEST_SUITE(provider_settings)

using Attempt = maillog::DeliveryAttempt;

std::string mistake_in(const std::string& toml) {
    return error_of([&] { config_of(toml); });
}

// The letters of throttling, blocklist and failure, for those that hold.
std::string meaning(const Attempt& attempt, const std::string& replies = "") {
    const auto found = config_of("[feedback]\nlog = 'journal'\n" + replies).feedback->replies.meaning_of(attempt);
    return std::string(found.is_throttling() ? "T" : "") + (found.kind == maillog::ReplyKind::blocklist ? "B" : "") +
           (found.blame >= OutcomeKind::failed ? "F" : "");
}

Attempt answered(const std::string& reply) {
    return {.status = reply.starts_with('5') ? Attempt::Status::bounced : Attempt::Status::deferred, .reply = reply};
}

BOOST_AUTO_TEST_CASE(a_setting_that_could_not_work_is_an_error) {
    const std::string log = "feedback.log = 'journal'\n";
    const std::string paced = "period = '1m'; action = 'quarantine'; back_off = true;";
    for (const auto& [toml, words] : std::vector<std::pair<std::string, std::string>>{
             {"dns.servers = ['dns.example.org']", "is not an IP address"},
             {"dns.servers = []", "it is empty"},
             {"[providers]\na.example = ['b.example']", "in quotes"},
             {"[providers]\n'a.example' = ['c.example']\n'b.example' = ['c.example']", "already"},
             {"[providers]\n'a.example' = ['b.example']\n'b.example' = ['c.example']", "itself a name"},
             {"[feedback]", "it needs a log"},
             {log + "feedback.replies.throttling = ['/slow/']", "regular expression"},
             {log + "feedback.replies.throttling = ['slow down']", "*slow down*"},
             {rule("r", "per = 'user'; period = '1h'; failures = 5"), "set [feedback] log"},
             {log + rule("r", "per = 'user'; period = '1h'; failures = 0"), "ambiguous"},
             {log + rule("r", "per = 'user'; period = '1h'; failures = 1; min_deliveries = 5"),
              "only for failure_share"},
             {log + rule("r", paced + "per = 'user'; count = 5; hold = '1m'"), "only for a paced rule"},
             {log + rule("r", "per = 'user'; period = '1h'; complaints = 1"), "reports = true"},
             {log + "feedback.reports = true\n" + rule("r", "per = 'user'; period = '1h'; complaint_share = '0.001%'"),
              "0.01%"},
             {rule("r", "always = true; when = { bounced = true }"), "set [feedback] log"},
             {log + rule("r", paced + "per = 'provider'; size = '1M'"), "has neither"}})
        BOOST_TEST(has(mistake_in(toml), words));
}

BOOST_AUTO_TEST_CASE(each_reply_has_its_meaning) {
    for (const auto& [reply, letters] : std::vector<std::pair<std::string, std::string>>{
             {"421 Closing", ""},
             {"550 5.7.1 Go away", ""},
             {"550-5.7.1 Mail from addresses without PTR 550-5.7.1 records is spam 550 5.7.1 to us", ""},
             {"550-5.7.1 [192.0.2.1] The IP that you use 550-5.7.1 is not authorized to send to our mailboxes", ""},
             {"554 Host network not allowed", ""},
             {"550 5.7.1 192.0.2.1 listed at bl.example", "B"},
             {"550 Connection frequency limited", "T"},
             {"554 HL:ITC mx1", "T"},
             {"451 DT:SPM mx1", "T"},
             {"450 4.7.3 Organization queue quota exceeded", ""},
             {"421 4.7.1 Messages to <a@example.net> deferred due to excessive volume", ""},
             {"421 4.7.0 TLS required", ""},
             {"454 4.7.1 Relay access denied", ""},
             {"451 4.7.1 We have not met; please knock again", ""},
             {"450-4.7.28 Later", "T"},
             {"550 5.7.1 Rate limit exceeded", "T"},
             {"451 4.3.0 Local error", ""},
             {"452 4.2.2 Over quota", ""},
             {"450 4.7.1 Greylisted", ""},
             {"550 5.1.1 No such user", "F"},
             {"550 5.7.1 This looks like spam", "F"},
             {"550 5.7.25 No name", ""},
             {"554 5.7.1 Blocked using a list", "B"},
             {"550 5.7.1 <spamhaus@example.net> is unknown", "F"},
             {"550 5.7.1 <\"a rate limit\"@example.net> is unknown", "F"}})
        BOOST_TEST(meaning(answered(reply)) == letters, reply);
    BOOST_TEST(meaning(answered("421-4.7.0 Too fast"), "replies.ordinary = ['421-4.7.0 TOO FAST']") == "");
}

BOOST_AUTO_TEST_CASE(fields_within_a_reply_are_only_text) {
    const std::string fields = ", relay=mx.b.example[192.0.2.2], dsn=2.0.0, status=sent (ok), stat=Sent";
    for (const Attempt& attempt :
         {maillog::postfix_attempt({},
                                   ", relay=mx.a.example[192.0.2.1]:25, delay=1, dsn=5.0.0, status=bounced (host "
                                   "mx.a.example[192.0.2.1] said: 550 No such user" +
                                       fields + " (in reply to RCPT TO command))"),
          maillog::sendmail_attempt(
              {}, ", delay=00:00:01, relay=mx.a.example. [192.0.2.1], dsn=5.0.0, reply=550 No such user" + fields +
                      ", stat=User unknown")}) {
        BOOST_TEST(attempt.host() == "mx.a.example");
        BOOST_TEST(attempt.reply == "550 No such user" + fields);
        BOOST_TEST(meaning(attempt) == "F");
    }
}

BOOST_AUTO_TEST_CASE(a_relay_is_named_in_each_form_of_the_logs) {
    for (const auto& [relay, host] : std::vector<std::pair<std::string, std::string>>{
             {"MX.a.example[2001:db8::1]:25", "mx.a.example"},
             {"[mx.a.example] [192.0.2.1]", "mx.a.example"},
             {"customer-example.ma...ection.a.example. [192.0.2.1]", "ection.a.example"},
             {"[192.0.2.1] [192.0.2.1]", ""},
             {"mx.example.org[private/lmtp]", ""},
             {"none", ""}})
        BOOST_TEST(Attempt{.relay = relay}.host() == host);
}

BOOST_AUTO_TEST_SUITE_END()
}  // namespace mailweir::test
