// These structs keep the ESMTP arguments of MAIL and RCPT as the client gave them, with xtext still encoded. One that
// it did not give is empty. They are stored with held mail, so their members' names are part of the spool's format.
#pragma once

#include <optional>
#include <string>

#include <boost/describe/class.hpp>

namespace mailweir {

struct MailOptions {
    std::string body;
    std::string ret;
    std::string envid;
    bool smtputf8 = false;
    std::optional<std::string> verp;  // Postfix's XVERP, with its delimiters if it has any
    bool requiretls = false;          // RFC 8689
};
BOOST_DESCRIBE_STRUCT(MailOptions, (), (body, ret, envid, smtputf8, verp, requiretls))

struct RecipientOptions {
    std::string notify;
    std::string orcpt;
};
BOOST_DESCRIBE_STRUCT(RecipientOptions, (), (notify, orcpt))

}  // namespace mailweir
