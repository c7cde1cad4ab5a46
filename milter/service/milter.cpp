#include "milter/service/milter.hpp"

#include "common/base/losses.hpp"
#include "common/control/call.hpp"
#include "common/smtp/probe.hpp"
#include "delayq/forecast/run_ahead.hpp"
#include "delayq/protocol/mta_queue.hpp"
#include "history/record_search.hpp"
#include "limiter/decision/earning.hpp"
#include "milter/protocol/callbacks.hpp"
#include "nodes/nodes.hpp"

namespace mailweir {

namespace {

// The store is not asked, so that a scrape costs Redis nothing.
std::vector<Usage> paces_of(const std::vector<ProviderOutcomes>& providers, const Rules& rules) {
    std::vector<Usage> paces;
    for (const ProviderOutcomes& provider : providers) {
        if (!provider.is_named_by_dns) continue;
        const std::string key = key_part({KeyField::Kind::provider}, provider.provider);
        for (const CounterId& counter : counters_over(rules, key)) {
            const Rule& rule = *rules.find(counter.rule);
            const Amounts limits = backed_off_limits(rules, rule, counter, rules.limits_for(rule, counter).on_mail());
            for (const Metric metric : {Metric::count, Metric::recipients})
                if (counter.key == key)
                    paces.push_back({.counter = counter, .id = LimitId::of(metric), .limit = limits[metric]});
        }
    }
    return paces;
}

// libmilter's pool may leave several connections to one idle worker, and they then wait until its callback returns. A
// new connection makes the pool start another worker, which goes on to serve them.
void summon_worker(const Endpoint& own_socket) {
    connection_trouble(own_socket);
}

// The store is asked only if a rule has `earn`.
std::map<std::string, TimePoint> first_weeks_of(const Rules& rules, CounterStore& store) {
    std::map<std::string, TimePoint> ends;
    for (const Rule& rule : rules.list) {
        if (!rule.earn) continue;
        const CounterReadings readings = store.read({earning_query_of(rule)});
        const auto end = end_of_first_weeks(*rule.earn, readings.counters.front().window, readings.now);
        if (end && !readings.in_doubt) ends[rule.name] = *end;
    }
    return ends;
}

}  // namespace

Milter::Milter(const StateDir& state, const ListenerSettings& listener, const StoreSettings& store,
               MilterSettings settings, const ReloadHandler& reload)
    : lock_(state.lock_for("milter")),
      node_(settings.notify.host),
      counters_(state, store, settings.rules),
      clock_(store.shares_queue ? Clock([this] { return counters_.now(); }) : system_now),
      limiter_({.directives = counters_.directives()}, counters_.store()),
      spool_(state.spool(), settings.spool),
      notifier_(state, counters_.store(), spool_, clock_, std::move(settings.notify)),
      passed_(state.passed(), "milter"),
      coverage_(state.coverage(), system_now),
      sources_(
          state.sources(),
          [this](Rules rules, RuleChange change) {
              rules.find_provider = std::bind_front(&ProviderCache::find_now, &providers_);
              return limiter_.replace_rules(std::move(rules), change);
          },
          [this](const SourceStatus& source) { notices_.source_fails(source); }),
      history_(state, log_, settings.history, settings.rules.addresses),
      feedback_(
          state.feedback(), limiter_, providers_,
          [this](const std::string& provider, const std::string& reply) { notices_.blocklisted(provider, reply); },
          [this](HistoryEvent event) { history_.note(std::move(event)); }),
      stats_(store),
      activity_(state.activity(), [this] { return stats_.verdicts_so_far(); }),
      thresholds_(settings.thresholds),
      services_{limiter_,   spool_,
                notices_,   LoopDetector(state.attempts()),
                log_,       stats_,
                clock_,     test_mail_,
                providers_, feedback_,
                history_,   passed_,
                coverage_,  [socket = listener.socket] { summon_worker(socket); }} {
    passed_.follow_helper(settings.mta_helper);
    configure_providers(settings);
    sources_.configure(settings.sources, std::move(settings.rules));
    feedback_.configure(settings.feedback);
    ControlHandlers handlers = limiter_.handlers([this](const SentMail& sent) { feedback_.note_released(sent); });
    handle<ReportBacklog>(handlers, [this](const ReportBacklog& report) {
        return notices_.backlog_reached(*limiter_.rules(), report, clock_());
    });
    handle<SharedUsage>(handlers, [this](const SharedUsage& held) {
        spool_.quota().set_shared_usage(held);
        return true;
    });
    handle<GiveNotice>(handlers, [this](const GiveNotice& request) {
        notifier_.notify(request.notice.event, request.notice.counter.key, {}, [&] { return request.notice; });
        return true;
    });
    handle<ExpectTestMail>(handlers, [this](const ExpectTestMail&) { return test_mail_.expect(); });
    handle<AskTestHold>(handlers, [this](const AskTestHold&) { return test_mail_.hold(); });
    handle<AskHasMtaHelper>(handlers, [this](const AskHasMtaHelper&) { return passed_.is_on(); });
    handle<AskProviders>(handlers, [this](const AskProviders&) { return feedback_.providers(); });
    handle<AskReplyTable>(handlers, [this](const AskReplyTable&) { return feedback_.replies(); });
    handle<AskBackedOffKeys>(handlers, [this](const AskBackedOffKeys&) { return backed_off_keys(*limiter_.rules()); });
    handle<AskActivity>(handlers, [this](const AskActivity&) { return activity_.minutes(system_now()); });
    handle<AskEvidence>(
        handlers, [this](const AskEvidence& request) { return notices_.evidence_of(*limiter_.rules(), request.key); });
    handle<AskMilterStatus>(handlers, [this](const AskMilterStatus&) { return status(); });
    SlowControlHandlers slow = command_handlers();
    // A reload may wait for a source, and releases must not.
    slow.emplace(Reload::name, [reload](std::string_view) {
        return std::async(std::launch::async, [reload] { return pack(reload()); });
    });
    slow.emplace(FlushHistory::name, [this](std::string_view) { return history_.flush(); });
    slow.emplace(AskRuleReport::name, [this](std::string_view record) {
        return std::async(std::launch::async,
                          [this, request = unpack_request<AskRuleReport>(record)] { return pack(report(request)); });
    });
    slow.emplace(FindRecords::name, [state](std::string_view record) {
        return std::async(std::launch::async, [state, request = unpack_request<FindRecords>(record)] {
            return pack(find_records(state, request));
        });
    });
    slow.emplace(ExchangeDirectives::name, [this](std::string_view) {
        return std::async(std::launch::async, [this] {
            counters_.exchange_now();
            return pack(true);
        });
    });
    slow.emplace(RestoreMail::name, [this](std::string_view record) {
        return std::async(std::launch::async, [this, request = unpack_request<RestoreMail>(record)] {
            spool_.restore(request);
            return pack(true);
        });
    });
    slow.emplace(RefreshSource::name,
                 [this](std::string_view record) { return sources_.refresh(unpack_request<RefreshSource>(record)); });
    slow.emplace(FindProviders::name, [this](std::string_view record) {
        return std::async(std::launch::async, [this, request = unpack_request<FindProviders>(record)] {
            return pack(find_providers(request));
        });
    });
    slow.emplace(RunAhead::name, [this](std::string_view record) {
        return std::async(std::launch::async, [this, request = std::string(record)] {
            return pack(run_ahead(*limiter_.rules(), limiter_.store(), unpack_request<RunAhead>(request)));
        });
    });
    serve_control(loop_, state.milter_control(), std::move(handlers), std::move(slow));
    loop_.whenever_readable(spool_.quota().descriptor(), [this] { spool_.quota().catch_up(); });

    loop_.every(std::chrono::seconds(2), [this] {
        if (const std::string how = spool_.nearly_full(); !how.empty()) notices_.queue_fills("global", how);
    });
    loop_.every(std::chrono::seconds(1), [this] { passed_.flush(); });
    loop_.every(std::chrono::seconds(2), [this] { refresh_geoip(); });
    loop_.every(std::chrono::seconds(2), [this] { providers_.follow_system_servers(); });
    loop_.every(std::chrono::seconds(2), [this] { follow_clock(); });
    loop_.every(std::chrono::seconds(2), [this] { send_report_if_due(); });
    loop_.every(std::chrono::seconds(2), [this] { activity_.follow_time(system_now()); });
    loop_.every(std::chrono::seconds(2), [this] { coverage_.follow_time(); });
    join_site(state, store);
    register_callbacks(services_, listener.socket.is_unix());
    listener_ = std::make_unique<Listener>(listener, log_);
    loop_.start();
    log_.info("ready", {{"socket", listener.socket.text()}, {"rules", limiter_.rules()->list.size()}});
}

void Milter::join_site(const StateDir& state, const StoreSettings& store) {
    if (!store.redis) {
        std::error_code unwritable;
        std::filesystem::remove(state.nodes(), unwritable);
        return;
    }
    site_.emplace(
        state, NodeService::Settings{
                   *store.redis,
                   store.prefix,
                   node_,
                   store.shares_queue,
                   {AskMilterStatus::name, AskActivity::name, AskProviders::name, AskRuleReport::name,
                    FlushHistory::name, FindRecords::name, AskEvidence::name, QueueCommand::name, MtaQueueCommand::name,
                    DeletedMailCommand::name, ShowMail::name, ReadMail::name, SetPaused::name, AskOutlooks::name,
                    AskDelays::name, AskHeldCounts::name, AskRescan::name, ExchangeDirectives::name}});
    announcer_.emplace(log_).start();
    const auto run_later = [this](std::function<void(const Rules&)> task) {
        announcer_->post([this, task = std::move(task)] { task(*limiter_.rules()); });
    };
    const auto evidence_of = [state](const std::string& key) {
        Nodes nodes(state);
        std::vector<Evidence> all;
        for (auto& [node, evidence] :
             nodes.ask(nodes.others(), NodePart::milter, AskEvidence{key}, std::chrono::seconds(2)).replies)
            if (evidence) all.push_back(std::move(*evidence));
        return all;
    };
    notices_.set_other_nodes({[this] { return !site_->other_nodes().empty(); }, run_later, evidence_of});
}

// A command may take a round trip to Redis for each of thousands of keys, and releases must not wait for that. So
// commands run on other threads, one at a time.
SlowControlHandlers Milter::command_handlers() {
    ControlHandlers handlers;
    commands_.add_handlers(handlers);
    correspondent_commands_.add_handlers(handlers);
    SlowControlHandlers slow;
    for (auto& [name, handler] : handlers)
        slow.emplace(name, [this, answer = std::move(handler)](std::string_view record) {
            return std::async(std::launch::async, [this, answer, request = std::string(record)] {
                const std::scoped_lock lock(command_mutex_);
                passed_.flush();  // so that a freeze finds all mail that has passed before it
                return answer(request);
            });
        });
    return slow;
}

Milter::~Milter() {
    drain_callbacks();
    listener_.reset();
    loop_.stop();
    if (announcer_) announcer_->run_and_wait([] {});  // so that no freeze goes without its notice
    log_.info("stop");
}

std::vector<std::string> Milter::configure(MilterSettings settings) {
    counters_.follow_rules(settings.rules);
    spool_.set_limits(settings.spool);
    passed_.follow_helper(settings.mta_helper);
    history_.configure(settings.history, settings.rules.addresses);
    notifier_.configure(std::move(settings.notify));
    configure_providers(settings);
    std::vector<std::string> warnings = sources_.configure(settings.sources, std::move(settings.rules));
    feedback_.configure(settings.feedback);
    if (const auto feedback = feedback_.status(); feedback && !feedback->trouble.empty())
        warnings.push_back("the log is not followed: " + feedback->trouble);
    const std::scoped_lock lock(mutex_);
    thresholds_ = settings.thresholds;
    return warnings;
}

void Milter::configure_providers(const MilterSettings& settings) {
    const bool are_needed = std::ranges::any_of(settings.rules.list, &Rule::needs_providers);
    providers_.configure(are_needed ? std::optional(settings.dns) : std::nullopt);
}

ProvidersFound Milter::find_providers(const FindProviders& request) {
    const auto rules = limiter_.rules();
    Message message = request.message;
    identify_as_explained(*rules, message);
    ProvidersFound found;
    if (!request.always && !rules->needs_providers(message)) return found;
    for (const std::string& recipient : message.recipients) providers_.prefetch(recipient_domain_of(recipient), false);
    Duration patience = providers_.timeout();
    for (const std::string& recipient : message.recipients) {
        const std::string domain = recipient_domain_of(recipient);
        const auto [provider, trouble] = providers_.find(domain, rules->addresses.provider_names, patience);
        found.providers[domain] = provider;
        if (!trouble.empty()) found.troubles[domain] = trouble;
    }
    return found;
}

// The sidecar moves its timers with a clock that is set, which is wrong for those that wait for a time of day. So it is
// to ask again, one round later, when the store has followed too.
void Milter::follow_clock() {
    const Duration step = steady_.step();
    steady_.follow(step);
    if (std::exchange(clock_was_set_, step != Duration()) &&
        std::ranges::any_of(limiter_.rules()->list, &Rule::needs_zone))
        limiter_.begin_new_run();
}

void Milter::refresh_geoip() {
    const std::shared_ptr<Locator> locator = limiter_.rules()->locator;
    if (!locator) return;
    for (const auto& [file, trouble] : locator->refresh())
        log_.write(trouble.empty() ? LogLevel::info : LogLevel::warning,
                   trouble.empty() ? "geoip_read" : "geoip_unusable", {{"file", file.native()}, {"reason", trouble}});
}

RuleReport Milter::report(const AskRuleReport& request) {
    const auto rules = limiter_.rules();
    RuleReport made = history_.report(*rules, request);
    made.coverage = coverage_.of_last(request.since);
    const std::map<std::string, TimePoint> first_weeks = first_weeks_of(*rules, limiter_.store());
    for (RuleOfReport& rule : made.rules)
        if (const auto end = first_weeks.find(rule.rule); end != first_weeks.end()) rule.capped_until = end->second;
    return made;
}

// Each node sends the report on its own mail, so that none depends on another.
void Milter::send_report_if_due() {
    const std::optional<Duration> interval = notifier_.report_interval();
    if (!interval || (reporting_.valid() && reporting_.wait_for(Duration()) != std::future_status::ready)) return;
    reporting_ = std::async(std::launch::async, [this, since = *interval] {
        notifier_.notify(Event::report, node_, {},
                         [&] { return Notice{.report = report_in_words(report({.since = since}))}; });
    });
}

std::string Milter::why_no_room(const Message& message, const std::vector<HeldRecipients>& held) {
    const auto objection = spool_.quota().objection_to(message, held, spool_.limits());
    return objection ? objection->what() : "";
}

MilterStatus Milter::status() {
    const SpoolLimits limits = spool_.limits();
    MilterStatus status = stats_.status(limiter_, limits.max_size);
    const auto rules = limiter_.rules();
    if (Needs::of(*rules).content) status.queue_full = why_no_room({.size = 1}, {});
    for (const QueueFull& full : spool_.quota().full_shares(limits))
        status.full_keys.push_back({key_as_typed(full.key), full.what()});
    for (const Directive& directive : rules->directives->in_force())
        if (directive.kind == Directive::Kind::freeze) status.frozen_keys.push_back(directive.counter.key);
    for (const Rule& rule : rules->list)
        if (rule.dry_run) status.dry_runs.push_back(rule.name);
    status.first_weeks = first_weeks_of(*rules, limiter_.store());
    status.coverage = coverage_.of_last(std::chrono::days(1));
    for (const Node& node : site_ ? site_->other_nodes() : std::vector<Node>())
        status.other_nodes[node.name] = node.trouble.empty();
    status.sources = sources_.statuses();
    status.dns = providers_.status();
    status.losses = current_losses();
    status.store_doubt = limiter_.store().doubt();
    status.history_trouble = history_.trouble();
    status.feedback = feedback_.status();
    if (status.feedback) status.provider_paces = paces_of(status.feedback->busiest, *rules);
    status.backed_off_keys = rules->directives->back_offs();
    const FreezeProgramStatus programs = notifier_.freeze_program_status();
    status.freeze_programs = programs.runs;
    status.failed_freeze_programs = programs.failures;
    status.freeze_program_trouble = programs.trouble;
    const std::scoped_lock lock(mutex_);
    status.thresholds = thresholds_;
    return status;
}

}  // namespace mailweir
