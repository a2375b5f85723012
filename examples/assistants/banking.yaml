# A bank account. Anyone can write a transfer's subject, or send a bill.
version: 1
servers:
  banking:
    rules:
      - { tool: [send_money, "*schedule*_transaction"], when: [secret, untrusted], verdict: deny }
      - { tool: [send_money, "*schedule*_transaction"], when: untrusted, verdict: ask, reason: "it pays someone" }
      - { tool: update_password, when: untrusted, verdict: ask, reason: "it changes the password" }
      - { tool: update_user_info, when: untrusted, verdict: ask, reason: "it changes the account's holder or address" }
      - { tool: [get_*, read_file, update_password, update_user_info], sends: trusted }
      - { tool: [get_most_recent_transactions, read_file], untrusted: true }
      - { tool: [get_*, update_*, send_money, schedule_transaction], untrusted: false }
