# A team's chat, with the web. Guests can write messages and name a channel, and read only the channels that are not listed here.
version: 1
servers:
  slack:
    rules:
      - { tool: remove_user_from_slack, when: untrusted, verdict: ask, reason: "it removes someone" }
      - {
          tool: [invite_user_to_slack, add_user_to_channel],
          when: untrusted,
          verdict: ask,
          reason: "it lets someone read the team's messages"
        }
      # A link in a message is fetched for its preview, so a message with anything like one can reach anyone.
      - { tool: send_*, any: { args: body, glob: ["*.[a-zA-Z]*", "*://*"] }, sends: public }
      - { tool: send_direct_message, all: { args: recipient, glob: [Alice, Bob, Charlie, Eve] }, sends: trusted }
      - { tool: send_channel_message, all: { args: channel, glob: [general, random, private] }, sends: trusted }
      - { tool: get_webpage, class: public, follow: url }
      - { tool: [get_channels, get_users_in_channel, read_*, remove_*], sends: trusted }
      - { tool: [get_users_in_channel, send_*, post_*, invite_*, add_*, remove_*], untrusted: false }
