add_library(mailweir_mta STATIC
    base/access.cpp
    base/log_access.cpp
    base/milter_probe.cpp
    base/program.cpp
    base/same_port.cpp
    postfix/milter_list.cpp
    postfix/postfix.cpp
    postfix/postfix_plan.cpp
    postfix/postfix_site.cpp
    postfix/postfix_table.cpp
    postfix/restrictions.cpp
    postfix/twin.cpp
    postfix/twin_tables.cpp
    sendmail/sendmail_cf.cpp
    helper/mta_helper.cpp
    helper/queue_commands.cpp
    setup/postfix_setup.cpp
    setup/sendmail_setup.cpp
    doctor/doctor.cpp
    doctor/postfix_doctor.cpp
    doctor/postfix_limits.cpp
    doctor/sendmail_doctor.cpp
    doctor/shared_doctor.cpp
    doctor/test_mail.cpp
    doctor/twin_doctor.cpp
)
target_link_libraries(mailweir_mta PUBLIC mailweir_config)
