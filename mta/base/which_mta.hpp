// WhichMta tells what `--mta-config` names, or without it which MTA is installed.
#pragma once

#include "common/base/file.hpp"

namespace mailweir {

struct WhichMta {
    // A removed Postfix leaves its main.cf, but not its commands.
    explicit WhichMta(const Path& given)
        : config(given.empty() && !std::filesystem::exists("/usr/sbin/postconf") ? "/etc/mail/sendmail.cf" : given),
          is_sendmail(std::filesystem::is_regular_file(config) && config.filename() != "main.cf") {
        if (!is_sendmail) config = given.filename() == "main.cf" ? given.parent_path() : given;
    }

    Path config;  // sendmail.cf, or the folder of main.cf, which is "" for Postfix's default instance
    bool is_sendmail;
};

}  // namespace mailweir
